//! `nb list`, `graph`, `explain` and the help.

use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry, Rule};
use serde_json::Value;

use crate::{Folder, assert_documented};

fn shop() -> Folder {
    let base = MessageEntry::event("Shop", "OrderEvent");
    let paid = MessageEntry::event("Shop", "OrderPaid").implementing(&base);
    let charge = MessageEntry::command("Shop", "ChargePayment");
    let handler = ConsumerEntry::new("billing::charge", "billing");
    let catalog = Catalog::new()
        .with_consumer(handler.consuming(&charge).producing(&paid))
        .with_consumer(ConsumerEntry::new("audit::log", "audit").consuming(&base))
        .with_endpoint(
            EndpointEntry::external("erp")
                .producing(&charge)
                .consuming(&paid),
        );
    Folder::with(
        &[base, paid, charge]
            .into_iter()
            .fold(catalog, Catalog::with_message),
    )
}

#[test]
fn list_shows_senders_and_consumers() {
    let folder = shop();
    let run = folder
        .nb("list --catalog c.json")
        .exits(0)
        .says("audit (as OrderEvent), erp (external)");
    assert_documented(&run.stdout);
    folder
        .nb("list --catalog c.json --endpoint audit")
        .exits(0)
        .says("OrderPaid")
        .omits("ChargePayment");
    folder
        .nb("list --catalog c.json --endpoint mail")
        .exits(2)
        .says("these exist: audit, billing, erp");

    let json = folder
        .nb("list --catalog c.json --format json")
        .exits(0)
        .stdout;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        json["messages"][0]["consumers"][0]["function"],
        "billing::charge"
    );
}

#[test]
fn graph_draws_commands_and_events_apart() {
    let folder = shop();
    let mermaid = folder
        .nb("graph --catalog c.json")
        .exits(0)
        .says("n3 ==> n1")
        .says("n1 -.-> n5");
    assert_documented(&mermaid.stdout);
    folder
        .nb("graph --catalog c.json --format dot -o g.dot")
        .exits(0);
    assert!(
        folder
            .read("g.dot")
            .contains("n5 -> n0 [style=dashed, label=\"as OrderEvent\"];")
    );
    let json = folder
        .nb("graph --catalog c.json --format json")
        .exits(0)
        .stdout;
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap()["edges"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
}

#[test]
fn a_name_stays_text() {
    let odd = MessageEntry::event("Shop", "A\"]<b>&\\N\n\u{1b}");
    let folder = Folder::with(&Catalog::new().with_message(odd));
    folder
        .nb("graph --catalog c.json")
        .says("([\"A#34;#93;#60;b#62;#38;#92;N#92;n#92;u#123;1b#125;\"])");
    folder
        .nb("graph --catalog c.json --format dot")
        .says(r#"label="A\"]<b>&amp;\\N\\n\\u{1b}","#);
    folder.nb("list --catalog c.json").says(r"\N\n\u{1b}");
    folder.nb("check --catalog c.json").exits(0).omits("\u{1b}");
}

#[test]
fn json_escapes_what_a_terminal_would_act_on() {
    let odd = MessageEntry::event("Shop", "é\u{9b}\u{202e}");
    let folder = Folder::with(&Catalog::new().with_message(odd));
    folder
        .nb("list --catalog c.json --format json")
        .says(r#""name": "é\u009b\u202e""#);
}

#[test]
fn advice_can_be_denied_or_allowed_on_the_command_line() {
    let folder =
        Folder::with(&Catalog::new().with_message(MessageEntry::event("Shop", "OrderPaid")));
    folder
        .nb("check --catalog c.json")
        .exits(0)
        .says("advice[unconsumed-event]");
    folder
        .nb("check --catalog c.json --deny advice")
        .exits(1)
        .says("error[unconsumed-event]");
    folder
        .nb("check --catalog c.json --deny advice --allow unconsumed-event")
        .exits(0)
        .omits("unconsumed");
}

#[test]
fn explain_knows_every_rule() {
    let folder = shop();
    for rule in Rule::all() {
        folder
            .nb(&format!("explain {}", rule.id))
            .exits(0)
            .says(rule.explanation);
    }
    folder
        .nb("explain no_consumer --format json")
        .exits(0)
        .says("\"id\": \"no-consumer\"");
    folder
        .nb("explain nonsense")
        .exits(2)
        .says("multiple-consumers");
}

#[test]
fn every_command_has_examples_completions_and_a_line_in_the_manual() {
    let folder = shop();
    let help = folder.nb("--help").exits(0).stdout;
    let completions = folder.nb("completions bash").exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(names.contains(&"check"));
    for name in names.into_iter().filter(|name| *name != "help") {
        folder
            .nb(&format!("{name} --help"))
            .exits(0)
            .says("Example");
        assert!(completions.contains(name));
        assert_documented(&format!("`nb {name}"));
    }
}
