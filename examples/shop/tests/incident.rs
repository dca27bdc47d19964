//! Runs the shop on SQLite, and does what the console would.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, SystemTime};

use nimbus_core::store::{Action, ActionKind, Store};

struct Shop(Child, Receiver<String>);

impl Shop {
    /// The next line that holds `text`, with single spaces.
    fn prints(&self, text: &str) -> String {
        loop {
            let line = self.1.recv_timeout(Duration::from_secs(120)).expect(text);
            let line = Vec::from_iter(line.split_whitespace()).join(" ");
            if line.contains(text) {
                return line;
            }
        }
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::test]
async fn a_resubmit_from_outside_completes_a_blocked_order() {
    let folder = tempfile::tempdir().unwrap();
    let earlier = folder.path().join("shop.db");
    std::fs::write(&earlier, "an earlier run").unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_shop"))
        .arg("incident")
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let (sender, receiver) = channel();
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line.ok()?).ok()));
    let shop = Shop(child, receiver);

    let command = shop.prints("console --store");
    assert_eq!(
        command,
        "cargo run -p nimbus-cli -- console --store sqlite://shop-2.db"
    );
    let manual = include_str!("../../../docs/console.md");
    assert!(manual.contains(&command.replace("-2", "")));
    assert_eq!(std::fs::read(earlier).unwrap(), b"an earlier run");

    let url = format!("sqlite://{}", folder.path().join("shop-2.db").display());
    let store = nimbus_resolver::open(url).await.unwrap();
    let blocked = store.blocked_sessions(None, None, 10).await.unwrap();
    let orders = blocked
        .iter()
        .map(|each| (each.blocker.session.as_deref(), each.waiting));
    assert_eq!(Vec::from_iter(orders), [(Some("A-2"), 1), (Some("A-4"), 1)]);

    let resubmit = Action::new(ActionKind::Resubmit, "operator", SystemTime::now());
    let payment = &blocked[0].blocker.message_id;
    assert!(store.act("billing", payment, &resubmit).await.unwrap());
    assert_eq!(
        shop.prints("ChargePayment"),
        "A-2 ChargePayment -> billing::charge"
    );
    shop.prints("A-2 OrderShipped -> ordering::close");
}
