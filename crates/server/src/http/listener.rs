//! Accepts connections, and ends those that idle, stall, or stand in a newcomer's way.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Request;
use futures_util::{FutureExt, TryFutureExt};
use headwater_core::Budget;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::MissedTickBehavior;
use tower::ServiceExt;

use super::connection::Connection;
use super::limits::Limits;
use super::watched::{OpenRequest, ReplyBody, RequestBody, Socket};

/// What a connection may buffer each way. It is also the limit on a request's head.
const BUFFER: usize = 32 << 10;
/// A connection that finds the backlog full is tried again only after a second.
const BACKLOG: i32 = 4096;
/// With less than this free, the budget counts as crowded.
const ROOM_IN_BUDGET: u64 = 8 << 20;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(10);
/// How long requests may go on after a stop. A worker's wait for work is cut, and asked again.
const LAST_REQUESTS: Duration = Duration::from_secs(3);

/// The open connections of one listening socket.
pub(crate) struct Listener {
    router: Router,
    budget: Budget,
    limits: Limits,
    /// A connection that was cut has a task until its socket is closed.
    tasks: JoinSet<hyper::Result<()>>,
    open: HashMap<task::Id, Open>,
    shutdown: GracefulShutdown,
}

struct Open {
    connection: Arc<Connection>,
    task: AbortHandle,
}

impl Listener {
    pub fn new(router: Router, budget: Budget, limits: Limits) -> Self {
        Self {
            // This builds each route's service once, and not for every request.
            router: router.with_state(()),
            budget,
            limits,
            tasks: JoinSet::new(),
            open: HashMap::new(),
            shutdown: GracefulShutdown::new(),
        }
    }

    pub async fn run(mut self, socket: TcpListener, stop: impl Future<Output = ()>) {
        // Where the backlog cannot be changed, the default one serves.
        let _ = SockRef::from(&socket).listen(BACKLOG);
        let mut rounds = tokio::time::interval(self.limits.crowded_stall / 8);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut stop = pin!(stop);
        loop {
            let has_room = self.tasks.len() <= self.limits.connections;
            tokio::select! {
                () = &mut stop => break,
                Some(ended) = self.tasks.join_next_with_id() => {
                    let id = ended.map_or_else(|error| error.id(), |(id, _)| id);
                    self.open.remove(&id);
                }
                _ = rounds.tick(), if !self.open.is_empty() => self.cut_overdue(),
                accepted = socket.accept(), if has_room => match accepted {
                    Ok((stream, peer)) => self.admit(stream, peer),
                    Err(error) => {
                        // Most likely, something else has used up the open files.
                        tracing::warn!("cannot accept a connection: {error}");
                        self.cut_longest_waiting();
                        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    }
                },
            }
        }
        drop(socket);
        let _ = tokio::time::timeout(LAST_REQUESTS, self.shutdown.shutdown()).await;
    }

    fn admit(&mut self, stream: TcpStream, peer: SocketAddr) {
        if self.open.len() >= self.limits.connections {
            self.cut_longest_waiting();
        }
        let _ = stream.set_nodelay(true);
        let connection = Arc::new(Connection::new(peer.ip()));
        let socket = Socket {
            stream,
            connection: connection.clone(),
        };
        let service = service_fn({
            let router = self.router.clone();
            let connection = connection.clone();
            move |mut request: Request<Incoming>| {
                let open = OpenRequest::on(connection.clone());
                let connection = connection.clone();
                request.extensions_mut().insert(connection.clone());
                let request = request.map(|body| RequestBody { body, connection });
                router.clone().oneshot(request).map_ok(|reply| {
                    reply.map(|body| ReplyBody {
                        body,
                        _request: open,
                    })
                })
            }
        });
        let serving = http1::Builder::new()
            .max_buf_size(BUFFER)
            .serve_connection(TokioIo::new(socket), service);
        let task = self.tasks.spawn(self.shutdown.watch(serving));
        self.open.insert(task.id(), Open { connection, task });
    }

    fn cut_overdue(&mut self) {
        let now = Instant::now();
        let limits = self.limits;
        let room = self.budget.request(ROOM_IN_BUDGET).now_or_never();
        let is_budget_crowded = room.is_none();
        drop(room);
        let overdue = self.open.extract_if(|_, Open { connection, .. }| {
            let standing = connection.standing(now);
            let is_crowded = || is_budget_crowded || connection.holds_a_wanted_turn();
            standing.idle > Some(limits.idle)
                || standing.stalled > Some(limits.stall)
                || (standing.stalled > Some(limits.crowded_stall) && is_crowded())
        });
        for (_, open) in overdue {
            open.task.abort();
        }
        if self.open.len() > limits.connections {
            self.cut_longest_waiting();
        }
    }

    /// A connection that the hub is working for is never cut.
    fn cut_longest_waiting(&mut self) {
        let now = Instant::now();
        let waits = self.open.iter().filter_map(|(id, open)| {
            let standing = open.connection.standing(now);
            let wait = standing.idle.or(standing.stalled).or(standing.queued)?;
            Some((wait, *id))
        });
        if let Some((_, id)) = waits.max_by_key(|(wait, _)| *wait)
            && let Some(open) = self.open.remove(&id)
        {
            open.task.abort();
        }
    }
}
