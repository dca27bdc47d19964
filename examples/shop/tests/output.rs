//! Runs the shop, and reads what it prints.

use std::process::Command;

/// The lines under one heading, with single spaces.
struct Section(Vec<String>);

impl Section {
    #[track_caller]
    fn position(&self, line: &str) -> usize {
        let positions: Vec<_> = (0..self.0.len())
            .filter(|&index| self.0[index] == line)
            .collect();
        assert_eq!(
            positions.len(),
            1,
            "expected {line:?} once in {:#?}",
            self.0
        );
        positions[0]
    }

    #[track_caller]
    fn has_in_order(&self, lines: &[&str]) {
        assert!(
            lines.iter().map(|line| self.position(line)).is_sorted(),
            "expected {lines:#?} in {:#?}",
            self.0
        );
    }

    fn count(&self, text: &str) -> usize {
        self.0.iter().filter(|line| line.contains(text)).count()
    }
}

#[test]
fn the_shop_tells_its_story() {
    let output = Command::new(env!("CARGO_BIN_EXE_shop")).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    let text = String::from_utf8(output.stdout).unwrap();
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let sections: Vec<_> = (text.trim().split("\n\n"))
        .map(|section| Section(section.lines().skip(1).map(tidy).collect()))
        .collect();
    let [
        catalog,
        first,
        declined,
        other,
        recovered,
        expired,
        refunded,
    ] = &sections[..]
    else {
        panic!("expected seven sections in {text}");
    };

    catalog.has_in_order(&[
        "command ChargePayment -> billing::charge",
        "event OrderPlaced -> inventory::reserve, ordering::count_change",
    ]);

    for command in [
        "PlaceOrder",
        "ChargePayment",
        "SendInvoice",
        "ShipOrder",
        "TrackOrder",
    ] {
        assert_eq!(first.count(&format!("{command} ->")), 1, "{command}");
    }
    for event in ["OrderPlaced", "PaymentCharged", "OrderShipped"] {
        assert_eq!(first.count(&format!("{event} ->")), 2, "{event}");
    }
    first.position("reply: A-1 is Shipped (events so far: 3)");

    declined.has_in_order(&[
        "A-2 ChargePayment -> billing::charge FAILED: bob's card was declined",
        "Fault<ChargePayment> -> ordering::hold",
        "audit: A-2 ChargePayment is Failed at billing",
        "audit: A-2 SendInvoice is Deferred at billing",
        "reply: A-2 is OnHold (events so far: 1)",
    ]);
    assert_eq!(declined.count("billing::invoice"), 0);

    other.position("A-3 SendInvoice -> billing::invoice");
    other.position("reply: A-3 is Shipped (events so far: 3)");
    assert_eq!(other.count("A-2"), 0);

    recovered.has_in_order(&[
        "A-2 ChargePayment -> billing::charge",
        "A-2 SendInvoice -> billing::invoice",
        "reply: A-2 is Shipped (events so far: 3)",
    ]);

    expired.has_in_order(&[
        "A-4 ExpireOrder -> ordering::expire",
        "A-4 OrderCancelled -> inventory::release",
    ]);
    refunded.has_in_order(&[
        "A-4 ChargePayment -> billing::charge",
        "A-4 RefundPayment -> billing::refund",
        "reply: A-4 is Cancelled (events so far: 3)",
    ]);
    assert_eq!(refunded.count("ShipOrder"), 0);
}
