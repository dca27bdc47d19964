//! The manual's `main.rs`, as a process.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant, SystemTime};

use nimbus_core::store::{Query, Status, Store};
use nimbus_core::{Bus, command};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::fixture::{Run, checkout};
use nimbus_tests::proxy::Proxy;
use nimbus_tests::rabbitmq::Node;
use tempfile::TempDir;

use crate::metrics::value;
use crate::support::assert_mentions;
use crate::system::Relay;

#[command(namespace = "Shop")]
struct ChargePayment {
    #[session_key]
    order_id: String,
}

fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_production-service"));
    command.env_clear().env("LISTEN", "127.0.0.1:0");
    command
}

struct Service {
    process: Child,
    address: String,
    folder: TempDir,
}

impl Service {
    async fn start(broker: &str, store: &str) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let (address, folder) = (free.unwrap().to_string(), TempDir::new().unwrap());
        let mut command = program();
        command.envs([("NIMBUS_BROKER", broker), ("NIMBUS_STORE", store)]);
        command.env("LISTEN", &address).current_dir(&folder);
        command.stdout(File::create(folder.path().join("log")).unwrap());
        let service = Self {
            process: command.spawn().unwrap(),
            address,
            folder,
        };
        service.until("/ready", &["200 OK"]).await;
        service
    }

    /// The whole response, or nothing while it does not listen.
    fn get(&self, path: &str) -> String {
        let mut response = String::new();
        let _ = TcpStream::connect(&self.address).and_then(|mut stream| {
            stream.set_read_timeout(Some(Duration::from_secs(60)))?;
            write!(stream, "GET {path} HTTP/1.0\r\n\r\n")?;
            stream.read_to_string(&mut response)
        });
        response
    }

    async fn until(&self, path: &str, parts: &[&str]) -> String {
        let deadline = Instant::now() + Duration::from_secs(90);
        loop {
            let response = self.get(path);
            if parts.iter().all(|part| response.contains(part)) {
                return response;
            }
            let log = self.log();
            assert!(Instant::now() < deadline, "no {parts:?}: {response}\n{log}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        Run::of(Command::new("sh").args(["-c", &kill])).exits(0);
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

async fn sender(broker: &str) -> impl AsyncFn(&str) + use<> {
    let builder = Bus::builder().transport(RabbitMq::new(broker));
    let bus = builder.send_only::<Relay>().start().await.unwrap();
    async move |order_id| {
        let order_id = order_id.to_owned();
        bus.send(ChargePayment { order_id }).await.unwrap();
    }
}

fn store_in(folder: &TempDir) -> String {
    format!("sqlite://{}/store.db", folder.path().display())
}

#[test]
fn the_manual_shows_this_program() {
    let read = |path| fs::read_to_string(checkout().join(path)).unwrap();
    let source = read("tests/src/bin/production-service/main.rs");
    let (_, code) = source.split_once("\n\n").unwrap();
    assert!(read("docs/production.md").contains(code));
}

#[test]
fn a_variable_that_is_missing_or_blank_is_named() {
    let run = Run::of(program().env("NIMBUS_BROKER", " \n"));
    run.exits(1)
        .says("Error: NIMBUS_BROKER is not set. Set it to amqp");
    // Nothing connects before both are known.
    let run = Run::of(program().env("NIMBUS_BROKER", "amqp://broker.invalid"));
    run.exits(1)
        .says("Error: the store's URL is unknown: NIMBUS_STORE is not set. Set it to sqlite");
}

#[tokio::test]
#[ignore = "needs RabbitMQ and promtool"]
async fn it_is_scraped_and_on_sigterm_finishes_what_it_runs() {
    let (broker, folder) = (Node::shared().vhost().url(), TempDir::new().unwrap());
    let mut service = Service::start(&broker, &store_in(&folder)).await;
    let charge = sender(&broker).await;
    for order_id in ["A-1", "declined", "slow"] {
        charge(order_id).await;
    }
    let settled = [
        "nimbus_blocked_sessions{endpoint=\"billing\"} 1",
        "nimbus_running_messages{endpoint=\"billing\"} 1",
        "outcome=\"completed\"} 1",
    ];
    let response = service.until("/metrics", &settled).await;
    let (_, page) = response.split_once("\r\n\r\n").unwrap();
    let failed = "nimbus_messages_total{endpoint=\"billing\",outcome=\"failed\"}";
    assert_eq!(value(page, failed), 1.0);
    let scraped = folder.path().join("metrics");
    fs::write(&scraped, page).unwrap();
    let mut promtool = Command::new("promtool");
    promtool.args(["check", "metrics"]);
    Run::of(promtool.stdin(File::open(scraped).unwrap())).exits(0);

    service.signal("TERM");
    let draining = ["503", "billing: stopping", "1 running"];
    service.until("/ready", &draining).await;
    service.signal("TERM");
    assert_mentions(service.get("/live"), &["200 OK"]);
    fs::write(service.folder.path().join("go"), "").unwrap();
    assert!(service.process.wait().unwrap().success());
    assert_mentions(service.log(), &["the card was declined", "shutting down"]);
    let store = nimbus_resolver::open(store_in(&folder)).await.unwrap();
    let slow = &store.find(&Query::default()).await.unwrap()[0];
    assert_eq!((slow.status, slow.attempts), (Status::Completed, 1));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn a_second_ctrl_c_does_not_wait_for_handlers() {
    let (broker, folder) = (Node::shared().vhost().url(), TempDir::new().unwrap());
    let mut service = Service::start(&broker, &store_in(&folder)).await;
    sender(&broker).await("slow").await;
    service.until("/ready", &["1 running"]).await;
    service.signal("INT");
    service.until("/ready", &["billing: stopping"]).await;
    service.signal("INT");
    assert_eq!(service.process.wait().unwrap().code(), Some(1));
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn the_probes_follow_a_pause_an_outage_and_a_failover() {
    let (vhost, folder) = (Node::shared().vhost(), TempDir::new().unwrap());
    let (proxy, store) = (Proxy::to(Node::shared().port), store_in(&folder));
    let first = Service::start(&vhost.url_through(proxy.port()), &store).await;
    let charge = sender(&vhost.url()).await;
    charge("A-1").await;
    first.until("/metrics", &["\"completed\"} 1"]).await;
    let second = Service::start(&vhost.url(), &store).await;
    second.until("/ready", &["200", "billing: standby"]).await;
    first.until("/ready", &["200 OK", "billing: active"]).await;

    proxy.refuse();
    proxy.cut();
    let outage = ["503", "live, not ready\n  since "];
    first.until("/ready", &outage).await;
    assert_mentions(first.get("/live"), &["200 OK"]);
    charge("A-2").await;
    second.until("/ready", &["billing: active"]).await;
    proxy.restore();
    first.until("/ready", &["200 OK", "billing: standby"]).await;

    let operator = nimbus_resolver::open(&store).await.unwrap();
    let pausing = operator.pause("billing", "ada", SystemTime::now());
    pausing.await.unwrap();
    let paused = ["200 OK", "billing: paused", "an operator has paused it"];
    second.until("/ready", &paused).await;
}
