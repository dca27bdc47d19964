//! The shop's processes on a private broker, and the Java client beside them.

use std::collections::BTreeSet;
use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use nimbus_core::catalog::Catalog;
use nimbus_tests::rabbitmq::Node;
use nimbus_tests::service_bus::Double;
use shop_contracts as _;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_shop-rabbitmq");

/// Its processes end when its input closes, so also when a test fails.
struct Shop {
    process: Child,
    lines: Receiver<String>,
    seen: Vec<String>,
}

impl Shop {
    fn start(broker: &str, folder: &TempDir) -> Self {
        let mut command = Command::new(PROGRAM);
        command
            .arg(broker)
            .current_dir(folder)
            .env_remove("NIMBUS_STORE");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        let mut shop = Self {
            process,
            lines,
            seen: Vec::new(),
        };
        shop.await_line("Press Enter");
        shop
    }

    fn await_line(&mut self, text: &str) -> String {
        loop {
            if let Some(line) = self.seen.iter().find(|line| line.contains(text)) {
                return line.clone();
            }
            match self.lines.recv_timeout(Duration::from_secs(180)) {
                Ok(line) => self.seen.push(line),
                Err(error) => panic!("no `{text}` ({error}) in {:#?}", self.seen),
            }
        }
    }

    /// Asserts that each service did its part of the order that `reply` is about.
    fn await_deliveries(&mut self, reply: &str) {
        let order_id = reply.split(' ').nth(1).unwrap();
        for (service, message) in [
            ("ordering", "PlaceOrder"),
            ("inventory", "OrderPlaced"),
            ("billing", "ChargePayment"),
            ("billing", "SendInvoice"),
            ("inventory", "ShipOrder"),
        ] {
            let delivery = format!("  {service:<9} {order_id} {message}");
            assert_eq!(self.await_line(&delivery), delivery);
        }
    }

    fn stop(mut self) {
        self.process
            .stdin
            .as_ref()
            .unwrap()
            .write_all(b"\n")
            .unwrap();
        assert!(self.process.wait().unwrap().success());
    }
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs RabbitMQ"]
fn one_command_runs_the_shop_as_separate_processes_and_can_be_run_again() {
    run_twice(&Node::shared().vhost().url());
}

#[test]
#[ignore = "needs Node.js"]
fn the_same_shop_runs_on_service_bus() {
    run_twice(&Double::start().connection_string());
}

fn run_twice(broker: &str) {
    let folder = TempDir::new().unwrap();
    for _ in 0..2 {
        let mut shop = Shop::start(broker, &folder);
        let mut ids = BTreeSet::from([shop.process.id().to_string()]);
        for name in ["ordering", "inventory", "billing"] {
            let line = shop.await_line(&format!("{name} is process "));
            assert!(ids.insert(line.rsplit(' ').next().unwrap().to_owned()));
        }
        let reply = shop.await_line(" is Shipped");
        shop.await_deliveries(&reply);
        shop.stop();
    }
}

#[test]
#[ignore = "needs RabbitMQ, a JDK, Jackson, RabbitMQ's Java client and a built nb"]
fn a_java_program_sends_a_command_to_the_shop_and_gets_its_reply() {
    let (vhost, folder) = (Node::shared().vhost(), TempDir::new().unwrap());
    let nb = Path::new(PROGRAM).with_file_name(format!("nb{}", env::consts::EXE_SUFFIX));
    assert!(nb.exists(), "run `cargo build -p nimbus-cli` first");
    std::fs::write(
        folder.path().join("shop.json"),
        Catalog::collect().to_json(),
    )
    .unwrap();
    let arguments = "codegen java -o java --no-workspace --catalog shop.json".split(' ');
    output_of(Command::new(nb).args(arguments).current_dir(&folder));

    let libraries =
        PathBuf::from(env::var_os("NIMBUS_JAVA_LIBS").unwrap_or("/usr/share/java".into()));
    let jars = "amqp-client slf4j-api slf4j-nop jackson-core jackson-databind jackson-annotations"
        .split(' ');
    let jars = jars.map(|name| libraries.join(format!("{name}.jar")));
    let class_path = env::join_paths(jars.chain(["java".into()])).unwrap();
    let java = |program| {
        let mut command = Command::new(program);
        command.current_dir(&folder).env("CLASSPATH", &class_path);
        command
    };
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/java/Storefront.java");
    output_of(java("javac").args(["-d", "java", source]));

    let mut shop = Shop::start(&vhost.url(), &folder);
    let reply = output_of(java("java").args(["Storefront", &vhost.url()]));
    assert!(
        reply.starts_with("reply: J-") && reply.trim_end().ends_with(" is SHIPPED"),
        "{reply}"
    );
    shop.await_deliveries(&reply);
    shop.stop();
}

#[test]
fn without_a_usable_broker_it_says_why_and_stops() {
    let folder = TempDir::new().unwrap();
    for (arguments, cause) in [
        (&[][..], "usage: "),
        (&["localhost"], "ordering did not start"),
    ] {
        let mut command = Command::new(PROGRAM);
        command.args(arguments).current_dir(&folder);
        let output = command
            .env_remove("NIMBUS_BROKER")
            .env_remove("NIMBUS_STORE")
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}
