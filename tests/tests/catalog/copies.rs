//! Merging parts of a system, and `incompatible-contract`.

use nimbus_core::catalog::{Catalog, Kind, Location, MessageEntry, ReplyEntry};
use serde_json::{Value, json};

use crate::{assert_errors, assert_says, body, catalog, command, event, handler};

fn paid(package: &str, fields: Value) -> MessageEntry {
    event("OrderPaid")
        .with_schema(body(fields))
        .at(Location::new(package, "src/lib.rs", 1))
}

fn id() -> Value {
    json!({ "id": { "type": "string" } })
}

fn id_and_total() -> Value {
    json!({ "id": { "type": "string" }, "total": { "type": "integer" } })
}

/// One repository sends, and another consumes.
fn system(sent: &MessageEntry, read: &MessageEntry) -> Catalog {
    let mut system = catalog(&[sent]);
    system.merge(
        catalog(&[read])
            .with_consumer(handler("mail::thank", read))
            .with_origin("mail.json"),
    );
    system
}

#[test]
fn a_consumer_may_read_fewer_fields_but_not_need_more() {
    assert_errors(&system(&paid("a", id_and_total()), &paid("b", id())), &[]);
    let needy = system(&paid("a", id()), &paid("b", id_and_total()));
    assert_errors(&needy, &["incompatible-contract"]);
    assert_says(&needy, "`total` is required, but never written");
    assert_says(&needy, "src/lib.rs:1 (from mail.json): event `OrderPaid`");
}

#[test]
fn with_no_consumer_in_sight_both_directions_count() {
    let mut system = catalog(&[&paid("a", id_and_total())]);
    system.merge(catalog(&[&paid("b", id())]).with_origin("b.json"));
    assert_errors(&system, &["incompatible-contract"]);
}

#[test]
fn copies_must_agree_on_more_than_the_body() {
    let reply = |fields| Some(ReplyEntry::new("Shop", "Receipt", body(fields)));
    type Edit<'a> = &'a dyn Fn(&mut MessageEntry, &mut MessageEntry);
    let changes: [(Edit<'_>, _); 5] = [
        (
            &|_, read| read.kind = Kind::Command,
            "the writer's kind is `event`",
        ),
        (
            &|_, read| read.topic = "paid".into(),
            "the reader's is `paid`",
        ),
        (
            &|sent, read| {
                (sent.session_key, read.session_key) = (Some("id".into()), Some("total".into()))
            },
            "the writer's session key is `id`",
        ),
        (
            &|sent, _| sent.reply = reply(id()),
            "the reader's is `none`",
        ),
        (
            &|sent, read| (sent.reply, read.reply) = (reply(id_and_total()), reply(id())),
            "in the reply, where the two swap roles: `total` is required",
        ),
    ];
    for (change, text) in changes {
        let (mut sent, mut read) = (paid("a", id_and_total()), paid("b", id_and_total()));
        change(&mut sent, &mut read);
        assert_errors(&system(&sent, &read), &["incompatible-contract"]);
        assert_says(&system(&sent, &read), text);
    }
}

#[test]
fn a_shared_library_is_counted_once() {
    let charge = command("Charge");
    let ours = catalog(&[&charge]).with_consumer(handler("billing::charge", &charge));
    let mut theirs = ours.clone();
    theirs.consumers[0].location = Location::new("billing", "services/billing/src/lib.rs", 9);

    let mut merged = ours.clone();
    merged.merge(ours.clone());
    merged.merge(theirs.with_origin("other.json"));
    assert_eq!(merged, ours);
}

#[test]
fn merging_hides_no_clash() {
    let charge = command("Charge");
    let one = catalog(&[&charge]).with_consumer(handler("billing::charge", &charge));
    let mut two = one
        .clone()
        .with_consumer(handler("billing::charge", &charge));
    two.consumers[1].location.line = 30;
    let mut merged = one;
    merged.merge(two.with_origin("other.json"));
    assert_errors(&merged, &["multiple-consumers"]);
}

#[test]
fn a_sender_must_know_each_reply_that_it_can_get() {
    let answered_with = |origin, names: &[&str]| {
        let mut replies = names
            .iter()
            .map(|it| ReplyEntry::new("Shop", it, body(id())));
        let mut entry = paid(origin, id());
        (entry.reply, entry.other_replies) = (replies.next(), replies.collect());
        entry
    };
    let (both, one) = (["Stock", "Gone"], ["Gone"]);
    assert_errors(
        &system(&answered_with("a", &both), &answered_with("b", &one)),
        &[],
    );
    let unaware = system(&answered_with("a", &one), &answered_with("b", &both));
    assert_errors(&unaware, &["incompatible-contract"]);
    assert_says(&unaware, "the reader's is `urn:message:Shop:Stock`");
}
