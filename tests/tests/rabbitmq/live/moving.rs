//! A keyed command moves between two services that both keep running.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use nimbus_core::catalog::{Catalog, MessageEntry};
use nimbus_rabbitmq::{ProvisionError, RabbitMq};

use super::*;

const ACCOUNTS: u32 = 8;

fn debit() -> MessageEntry {
    keyed(MessageEntry::command("Live", "Debit"))
}

fn moved() -> Catalog {
    draining(&[("old-bank", debit()), ("new-bank", debit())])
}

impl Site {
    /// Two replicas of the old bank with its `draining` handler, and after `--prepare`, the new bank.
    async fn deploy(&self) -> [Bus; 3] {
        let (broker, before) = (rabbit(&self.vhost), catalog(&[("old-bank", debit())]));
        broker.provision(&before).apply().await.unwrap();
        let old = async || {
            // So long that the message waits in the store, and has left the queue.
            let retry = Retry::fixed(1000, Duration::from_millis(1100));
            let builder = self.builder(true).await.host::<OldBank>().retry(retry);
            builder.start().await.unwrap()
        };
        let (active, standby, after) = (old().await, old().await, moved());
        let provision = broker.provision(&after);
        (provision
            .prepare_move("Debit", "old-bank", "new-bank")
            .await)
            .unwrap();
        let new = self.builder(true).await.host::<NewBank>().start().await;
        [active, standby, new.unwrap()]
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs RabbitMQ"]
async fn under_load_each_command_runs_once_and_in_the_order_of_its_key() {
    let site = Site::new().await;
    let [old, _standby, new] = site.deploy().await;
    let is_moved = AtomicBool::new(false);
    let sending = join_all((0..ACCOUNTS).map(async |account| {
        for number in 0.. {
            let is_last = is_moved.load(Ordering::SeqCst);
            old.send(Debit { account, number }).await.unwrap();
            if is_last {
                return number + 1;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        unreachable!()
    }));
    let moving = async {
        site.until_run("old 0 5").await;
        let (broker, catalog) = (rabbit(&site.vhost), moved());
        let provision = broker.provision(&catalog);
        (provision
            .move_command("Debit", "old-bank", "new-bank")
            .await)
            .unwrap();
        is_moved.store(true, Ordering::SeqCst);
    };
    // Between the move's rehearsal and its switch, one key of the old bank gets stuck.
    let stalling = async {
        let (vhost, stall) = (site.vhost.clone(), site.seen.stall.clone());
        let watching = tokio::task::spawn_blocking(move || {
            let list = || vhost.api("GET", "exchanges/{vhost}?columns=name", &Value::Null);
            let since = std::time::Instant::now();
            while !list().to_string().contains("nimbus.switch.") && since.elapsed() < PATIENCE {}
            stall.store(true, Ordering::SeqCst);
        });
        watching.await.unwrap();
        let waits = "until the move of `Live:Debit` to it is finished";
        let has_moved = async || is_moved.load(Ordering::SeqCst);
        tokio::select! {
            () = until_degraded(&new, waits) => {}
            () = eventually("it has moved", has_moved) => {}
        }
        site.seen.stall.store(false, Ordering::SeqCst);
    };
    let (sent, (), ()) = tokio::join!(sending, moving, stalling);

    let all = sent.iter().sum::<u32>() as usize;
    eventually("all have run", async || site.runs().len() >= all).await;
    until_healthy(&new).await;
    for (account, sent) in (0..ACCOUNTS).zip(sent) {
        let mut runs = site.runs();
        runs.retain(|run| run.contains(&format!(" {account} ")));
        let by_old = runs.iter().filter(|run| run.starts_with("old")).count() as u32;
        let bank = |number| if number < by_old { "old" } else { "new" };
        let expected = (0..sent).map(|number| format!("{} {account} {number}", bank(number)));
        assert_eq!(runs, Vec::from_iter(expected));
        assert!((1..sent).contains(&by_old), "{by_old} of {sent}");
    }
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_message_that_waits_in_the_old_store_stops_the_move_unless_it_may_be_overtaken() {
    let site = Site::new().await;
    let [old, _standby, _new] = site.deploy().await;
    site.seen.stall.store(true, Ordering::SeqCst);
    let debit = |number| Debit { account: 0, number };
    old.send(debit(0)).await.unwrap();

    let broker = RabbitMq::new(site.vhost.url()).timeout(Duration::from_secs(9));
    let catalog = moved();
    let provision = broker.provision(&catalog);
    let refused = provision
        .move_command("Debit", "old-bank", "new-bank")
        .await;
    let Err(ProvisionError::Conflicts(plan)) = refused else {
        panic!("{refused:?}")
    };
    assert_mentions(
        &plan.to_string(),
        &["has not finished them within 9s", "`--unordered`"],
    );

    let provision = provision.unordered(true);
    (provision
        .move_command("Debit", "old-bank", "new-bank")
        .await)
        .unwrap();
    old.send(debit(1)).await.unwrap();
    site.until_run("new 0 1").await;
    site.seen.stall.store(false, Ordering::SeqCst);
    site.until_run("old 0 0").await;
    assert_eq!(site.runs().len(), 2);
}
