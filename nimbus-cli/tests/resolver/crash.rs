//! A service is killed while a session is blocked. The service is this test program, run again.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use nimbus_core::{Bus, Result, Retry, command, consumes};

use crate::postgres::Cluster;
use crate::shop::{Shop, block_on};

const STORE: &str = "CRASH_TEST_STORE";
const DECLINED: &str = "CRASH_TEST_DECLINED";
const PATIENCE: Duration = Duration::from_secs(120);

#[command]
struct Charge {
    #[session_key]
    order: String,
    name: String,
}

#[consumes(Charge)]
async fn charge(charge: Charge) -> Result<()> {
    if std::env::var(DECLINED)? == charge.name {
        return Err("card declined".into());
    }
    println!("\ncharged {}", charge.name);
    Ok(())
}

/// Sends a charge for each line of its input, whose first letter is the order.
async fn serve(url: String) -> Result<()> {
    let store = nimbus_resolver::connect(url).await?;
    let bus = Bus::builder()
        .store(store)
        .retry(Retry::none())
        .start()
        .await?;
    while let Some(line) = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await? {
        let name = line?;
        let order = name[..1].to_owned();
        bus.send(Charge { order, name }).await?;
    }
    Ok(())
}

struct Service {
    process: Child,
    charged: Receiver<String>,
}

impl Service {
    fn start(test: &str, shop: &Shop, declined: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--exact", "--include-ignored", "--nocapture"]);
        command.env(STORE, &shop.url).env(DECLINED, declined);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let (sender, charged) = channel();
        std::thread::spawn(move || {
            (lines.map_while(Result::ok))
                .filter_map(|line| Some(line.strip_prefix("charged ")?.to_owned()))
                .try_for_each(|name| sender.send(name))
        });
        Self { process, charged }
    }

    fn send(&mut self, names: &[&str]) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{}", names.join("\n")).unwrap();
    }

    fn next<const N: usize>(&self) -> [String; N] {
        std::array::from_fn(|_| self.charged.recv_timeout(PATIENCE).unwrap())
    }
}

/// With SIGKILL.
impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn wait_for(shop: &Shop, order: &str, expected: &[&str]) {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let mut statuses = shop.column(&format!("messages --session {order}"), "status");
        statuses.reverse();
        if statuses == expected {
            return;
        }
        assert!(
            Instant::now() < deadline,
            "order {order} stays at {statuses:?}"
        );
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn survives_kill(test: &str, make_shop: impl FnOnce() -> Shop) {
    if let Ok(url) = std::env::var(STORE) {
        return block_on(serve(url)).unwrap();
    }
    let shop = make_shop();
    let mut service = Service::start(test, &shop, "a2");
    service.send(&["a1", "a2", "a3", "a4"]);
    assert_eq!(service.next(), ["a1"]);
    wait_for(&shop, "a", &["Completed", "Failed", "Deferred", "Deferred"]);
    drop(service);

    // The session is still blocked, and others flow.
    let mut service = Service::start(test, &shop, "c1");
    service.send(&["a5", "b1", "c1", "c2"]);
    assert_eq!(service.next(), ["b1"]);
    wait_for(
        &shop,
        "a",
        &["Completed", "Failed", "Deferred", "Deferred", "Deferred"],
    );

    let failed = shop.column("messages --session a --status failed", "messageId");
    assert_eq!(shop.nb(&format!("resubmit {}", failed[0])).code, 0);
    service.send(&["a6"]);
    assert_eq!(service.next(), ["a2", "a3", "a4", "a5", "a6"]);
    wait_for(&shop, "a", &["Completed"; 6]);
    wait_for(&shop, "c", &["Failed", "Deferred"]);
    drop(service);

    // A stopped service acts when it starts.
    assert_eq!(shop.nb("skip --status failed --yes").code, 0);
    assert_eq!(Service::start(test, &shop, "").next(), ["c2"]);
}

#[test]
fn a_blocked_session_survives_kill_on_sqlite() {
    survives_kill(
        "crash::a_blocked_session_survives_kill_on_sqlite",
        Shop::empty,
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_blocked_session_survives_kill_on_postgres() {
    survives_kill("crash::a_blocked_session_survives_kill_on_postgres", || {
        Shop {
            url: Cluster::shared().create_database(),
            ..Shop::empty()
        }
    });
}
