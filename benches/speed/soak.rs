//! A worker's calls on a very large hub, beside one of a tenth the size.

use std::time::Instant;

use headwater_core::git::ObjectFormat;
use headwater_core::{Digest, random_id};
use headwater_protocol::work::*;

use crate::estate::Estate;

pub async fn run(postgres: Option<&str>) {
    let (mut estates, mut times) = (Vec::new(), [(); 2].map(|()| [(); 3].map(|()| Vec::new())));
    for sources in [10_000, 100_000] {
        let estate = Estate::new(sources + 1, postgres).await;
        estate.add_items(10 * sources, 0).await;
        estate.settle().await;
        estates.push(estate);
    }
    for round in 0..2000 {
        for (estate, times) in estates.iter().zip(&mut times) {
            times
                .iter_mut()
                .zip(one_run(estate, round).await)
                .for_each(|(times, time)| times.push(time));
        }
    }
    println!(
        "\n| Median of 2,000 | 10,000 sources, 100,000 skills | 100,000 sources, 1,000,000 skills | Ratio |\n|---|--:|--:|--:|"
    );
    for (call, name) in ["Claim", "Admission", "Report"].into_iter().enumerate() {
        let [small, large] = [0, 1].map(|size| {
            *times[size][call]
                .select_nth_unstable_by(1000, f64::total_cmp)
                .1
        });
        println!(
            "| {name} | {small:.1} ms | {large:.1} ms | {:.2}× |",
            large / small
        );
    }
}

async fn timed<T>(call: impl Future<Output = headwater_protocol::Result<T>>) -> (T, f64) {
    let start = Instant::now();
    (call.await.unwrap(), start.elapsed().as_secs_f64() * 1000.0)
}

async fn one_run(Estate { client, .. }: &Estate, round: u64) -> [f64; 3] {
    let worker = WorkerInfo {
        id: "soak".into(),
        reads_local_paths: false,
        pool: ANONYMOUS.into(),
        room: 1 << 30,
    };
    client
        .heartbeat(&Heartbeat {
            worker: worker.clone(),
            claims: vec![],
            last_claim: round,
            quotas: vec![],
        })
        .await
        .unwrap();
    let (leases, claim) = timed(client.claim(&Claim {
        worker,
        key: random_id(),
        number: round + 1,
        sync: None,
        wait: false,
        full_hosts: Vec::new(),
    }))
    .await;
    let (run, commit, digest) = (
        leases[0].run,
        ObjectFormat::Sha1.id_of(b"commit", b""),
        Digest::of(round.to_le_bytes()),
    );
    client
        .pin(
            run,
            &Pin {
                number: 1,
                commit,
                branch: None,
                tag: None,
                moved_to: None,
                root_commit: None,
                note: None,
            },
        )
        .await
        .unwrap();
    let packages = vec![Listed {
        path: "new".into(),
        fingerprint: digest,
        problem: None,
    }];
    let paths = client
        .list(
            run,
            &Listing {
                marketplaces: Vec::new(),
                unfollowed: None,
                commit,
                packages,
                skipped: vec![],
                unread: vec![],
                incomplete: vec![],
            },
        )
        .await
        .unwrap();
    let (admissions, admission) = timed(client.admit(run, &paths)).await;
    client
        .upload(run, &admissions[0], "zip".into())
        .await
        .unwrap();
    let result = Collected::Uploaded {
        upload_id: admissions[0].upload_id.clone(),
        size: 3,
        digest,
        surroundings: Default::default(),
    };
    let ((), report) = timed(client.report(
        run,
        &Report {
            commit,
            packages: vec![Reported {
                path: "new".into(),
                result,
            }],
            licence: None,
        },
    ))
    .await;
    client.complete(run).await.unwrap();
    [claim, admission, report]
}
