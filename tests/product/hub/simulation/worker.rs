//! A worker as a series of messages, so that the test chooses what becomes of each.

use std::collections::VecDeque;

use futures_util::stream;
use headwater_core::Digest;
use headwater_core::git::ObjectId;
use headwater_protocol::work::*;
use headwater_protocol::{ErrorKind, Result};

use super::{Simulation, upstream};

#[derive(Clone, Debug)]
pub enum Message {
    Heartbeat(Heartbeat),
    Claim(Claim),
    InRun(i64, Call),
}

#[derive(Clone, Debug)]
pub enum Call {
    Renew,
    Identify(Identity),
    Pin(Pin),
    List(Listing),
    Admit(Paths),
    Upload(String, Vec<u8>),
    Report(Report),
    Complete,
    Fail(Fault),
}

pub enum Reply {
    Done,
    Leases(Vec<Lease>),
    Next(Next),
    Wanted(Paths),
    Admitted(Vec<Admission>),
}

pub struct Worker {
    info: WorkerInfo,
    claims: u64,
    /// The first is sent again until it is answered.
    outbox: VecDeque<Message>,
    job: Option<Job>,
    pub idle_claims: u32,
}

struct Job {
    run: i64,
    upstream: usize,
    resume: Option<ObjectId>,
    pins: u32,
}

impl Worker {
    pub fn new(number: u32) -> Self {
        let info = WorkerInfo {
            id: format!("w{number}"),
            reads_local_paths: false,
            pool: ANONYMOUS.into(),
            room: 1 << 30,
        };
        Self {
            info,
            claims: 0,
            outbox: VecDeque::new(),
            job: None,
            idle_claims: 0,
        }
    }

    fn key(&self) -> String {
        format!("{}-{}", self.info.id, self.claims)
    }

    pub fn heartbeat(&self) -> Message {
        let claims = Vec::from_iter((!self.outbox.is_empty()).then(|| self.key()));
        Message::Heartbeat(Heartbeat {
            worker: self.info.clone(),
            claims,
            last_claim: self.claims,
            quotas: Vec::new(),
        })
    }

    /// The upstream that it is downloading packages from.
    pub fn is_fetching_from(&self) -> Option<usize> {
        self.job
            .as_ref()
            .filter(|_| {
                matches!(
                    self.outbox.front(),
                    Some(Message::InRun(_, Call::Upload(..)))
                )
            })
            .map(|job| job.upstream)
    }
}

impl Simulation {
    pub async fn turn_of(&mut self, number: usize, is_faulty: bool) {
        let worker = &mut self.workers[number];
        if worker.outbox.is_empty() {
            let heartbeat = worker.heartbeat();
            (worker.job, worker.claims) = (None, worker.claims + 1);
            let claim = Claim {
                worker: worker.info.clone(),
                key: worker.key(),
                number: worker.claims,
                sync: None,
                wait: false,
                full_hosts: Vec::new(),
            };
            worker.outbox.push_back(Message::Claim(claim));
            self.send(heartbeat, is_faulty).await;
        } else if let Some(job) = worker.job.as_ref().filter(|_| self.rng.u8(..8) == 0) {
            let renewal = Message::InRun(job.run, Call::Renew);
            self.send(renewal, is_faulty).await;
        }
        let message = self.workers[number].outbox[0].clone();
        match self.send(message.clone(), is_faulty).await {
            None => {}
            Some(Ok(reply)) => {
                self.workers[number].outbox.pop_front();
                self.go_on(number, message, reply);
            }
            Some(Err(error)) => {
                assert_eq!(error.kind, ErrorKind::LeaseLost, "{message:?}: {error}");
                self.workers[number].outbox.clear();
            }
        }
    }

    /// `None` if no reply comes back.
    pub async fn send(&mut self, message: Message, is_faulty: bool) -> Option<Result<Reply>> {
        match if is_faulty {
            self.rng.u8(..24)
        } else {
            u8::MAX
        } {
            0 => None,
            1 => self.deliver(&message).await.ok().and(None),
            2 | 3 => {
                self.delayed.push(message);
                None
            }
            4 => {
                let _ = self.deliver(&message).await;
                Some(self.deliver(&message).await)
            }
            _ => Some(self.deliver(&message).await),
        }
    }

    pub async fn call_hub(&self, message: &Message) -> Result<Reply> {
        let (hub, done) = (&self.hub, |()| Reply::Done);
        match message.clone() {
            Message::Heartbeat(heartbeat) => hub.heartbeat(&heartbeat).await.map(done),
            Message::Claim(claim) => hub.claim(&claim).await.map(Reply::Leases),
            Message::InRun(run, Call::Renew) => hub.renew(run).await.map(done),
            Message::InRun(run, Call::Identify(seen)) => {
                hub.identify(run, &seen).await.map(Reply::Next)
            }
            Message::InRun(run, Call::Pin(pin)) => hub.pin(run, &pin).await.map(Reply::Next),
            Message::InRun(run, Call::List(listing)) => {
                hub.list(run, listing).await.map(Reply::Wanted)
            }
            Message::InRun(run, Call::Admit(paths)) => {
                hub.admit(run, &paths).await.map(Reply::Admitted)
            }
            Message::InRun(run, Call::Upload(id, zip)) => hub
                .upload(
                    run,
                    &id.try_into().unwrap(),
                    stream::iter([Ok::<_, String>(zip.into())]),
                )
                .await
                .map(done),
            Message::InRun(run, Call::Report(report)) => hub.report(run, report).await.map(done),
            Message::InRun(run, Call::Complete) => hub.complete(run).await.map(done),
            Message::InRun(run, Call::Fail(fault)) => hub.fail(run, &fault).await.map(done),
        }
    }

    fn go_on(&mut self, number: usize, sent: Message, reply: Reply) {
        let worker = &mut self.workers[number];
        if let Reply::Leases(leases) = &reply {
            worker.idle_claims += u32::from(leases.is_empty());
            worker.job = leases.first().map(|lease| {
                let Location::Github { name, .. } = &lease.location else {
                    panic!("{lease:?}")
                };
                Job {
                    run: lease.run,
                    upstream: name[6..7].parse::<usize>().unwrap() - 1,
                    resume: lease.resume,
                    pins: 0,
                }
            });
        }
        let Some(job) = &mut worker.job else { return };
        let upstream = &self.upstreams[job.upstream];
        let resume = job.resume;
        let mut pin = || {
            job.pins += 1;
            vec![Call::Pin(Pin {
                number: job.pins,
                commit: upstream.head().0,
                branch: Some("main".into()),
                root_commit: None,
                note: None,
            })]
        };
        let list = |commit| {
            upstream
                .listing(commit)
                .map(|listing| vec![Call::List(listing)])
        };
        let next = match (sent, reply, upstream.trouble) {
            (_, Reply::Next(Next::Stop) | Reply::Done, _) => return,
            (_, _, Some(trouble)) => vec![Call::Fail(trouble.fault("upstream has trouble"))],
            (_, Reply::Leases(_), _) => vec![Call::Identify(Identity {
                id: upstream.id,
                node_id: None,
                name: upstream.name.clone(),
                private: false,
            })],
            (Message::InRun(_, Call::Pin(pinned)), ..) => list(pinned.commit).unwrap_or_else(pin),
            (_, Reply::Next(Next::Continue), _) => resume.and_then(list).unwrap_or_else(pin),
            (_, Reply::Wanted(Paths { commit, paths }), _) => {
                let batches = paths.chunks(2).map(|paths| {
                    Call::Admit(Paths {
                        commit,
                        paths: paths.into(),
                    })
                });
                batches.chain([Call::Complete]).collect()
            }
            (
                Message::InRun(_, Call::Admit(Paths { commit, .. })),
                Reply::Admitted(admissions),
                _,
            ) => match upstream.packages_at(commit) {
                None => pin(),
                Some(packages) => {
                    let (mut calls, mut report) = (
                        Vec::new(),
                        Report {
                            commit,
                            packages: Vec::new(),
                            licence: None,
                        },
                    );
                    for Admission {
                        path, upload_id, ..
                    } in admissions
                    {
                        let zip = upstream::zip(&packages[&path]);
                        let result = Collected::Uploaded {
                            upload_id: upload_id.clone(),
                            size: zip.len() as u64,
                            digest: Digest::of(&zip),
                        };
                        report.packages.push(Reported { path, result });
                        calls.push(Call::Upload(upload_id, zip));
                    }
                    calls.into_iter().chain([Call::Report(report)]).collect()
                }
            },
            (sent, ..) => panic!("an odd reply to {sent:?}"),
        };
        if matches!(next[0], Call::Pin(_) | Call::Fail(_)) {
            worker.outbox.clear();
        }
        next.into_iter()
            .rev()
            .for_each(|call| worker.outbox.push_front(Message::InRun(job.run, call)));
    }
}
