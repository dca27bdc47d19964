//! When a contract that cannot read itself is an error, and when advice. A property test in
//! nimbus-cli holds the findings against the reader.

use nimbus_core::__tooling::schema_of;
use nimbus_core::catalog::{Catalog, EndpointEntry, MessageEntry, ReplyEntry, Severity::Advice};
use nimbus_core::payload;
use serde::{Deserialize, Deserializer};

use crate::{assert_errors, assert_says, catalog, event, handler, ids};

#[payload]
struct Sums {
    total: u128,
}

#[payload]
struct Wide {
    #[serde(flatten)]
    sums: Sums,
}

#[payload]
struct Unwritten {
    #[serde(skip_serializing)]
    #[expect(dead_code, reason = "only its schema is used")]
    secret: String,
}

#[payload]
struct LeftOut {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
}

fn paid<T: nimbus_core::__private::schemars::JsonSchema>() -> MessageEntry {
    event("OrderPaid").with_schema(schema_of::<T>())
}

fn handled(entry: &MessageEntry) -> Catalog {
    catalog(&[entry]).with_consumer(handler("billing::note", entry))
}

#[test]
fn what_no_sender_can_make_readable_is_an_error_once_it_has_a_handler() {
    let entry = paid::<Wide>();
    assert_errors(&handled(&entry), &["unreadable-contract"]);
    assert_says(&handled(&entry), "`total` is a 128-bit integer");
    assert!(ids(&handled(&entry), Advice).is_empty());

    let only_sent =
        catalog(&[&entry]).with_endpoint(EndpointEntry::external("crm").consuming(&entry));
    assert_errors(&only_sent, &[]);
    assert_eq!(ids(&only_sent, Advice), ["lossy-contract"]);
}

#[test]
fn a_field_that_is_never_written_is_an_error_only_where_rust_sends_it() {
    let entry = paid::<Unwritten>();
    let sent_by = |sender: EndpointEntry| handled(&entry).with_endpoint(sender.producing(&entry));
    assert_errors(
        &sent_by(EndpointEntry::new("shop")),
        &["unreadable-contract"],
    );
    let from_outside = sent_by(EndpointEntry::external("shop"));
    assert_errors(&from_outside, &[]);
    assert_eq!(ids(&from_outside, Advice), ["lossy-contract"]);
}

#[test]
fn what_fails_for_some_values_is_advice_that_can_be_allowed() {
    let mut entry = paid::<LeftOut>();
    let system = handled(&entry).with_endpoint(EndpointEntry::new("shop").producing(&entry));
    assert_errors(&system, &[]);
    assert_says(
        &system,
        "add `#[serde(default)]` beside `skip_serializing_if`",
    );
    entry.allow.push("lossy_contract".into());
    assert!(ids(&handled(&entry), Advice).is_empty());
}

#[test]
fn a_flaw_is_found_below_plain_structs_too() {
    #[payload]
    struct Parcel {
        labels: Vec<LeftOut>,
    }
    #[payload]
    struct Shipment {
        parcel: Parcel,
    }
    let system = handled(&paid::<Shipment>());
    assert_eq!(ids(&system, Advice), ["lossy-contract"]);
    assert_says(&system, "tags` is required");
}

#[test]
fn a_reply_is_checked_too() {
    let reply = ReplyEntry::new("Shop", "Receipt", schema_of::<LeftOut>());
    let charge = crate::command("ChargeCard").with_reply(reply);
    assert_says(&handled(&charge), "`Receipt` does not read back");
}

#[test]
fn a_reader_of_the_users_own_is_trusted() {
    fn widened<'de, D: Deserializer<'de>>(from: D) -> Result<u128, D::Error> {
        u64::deserialize(from).map(u128::from)
    }
    #[payload]
    struct Part {
        #[serde(deserialize_with = "widened")]
        #[schemars(with = "u128")]
        total: u128,
    }
    #[payload]
    struct Whole {
        #[serde(flatten)]
        part: Part,
    }
    assert!(handled(&paid::<Whole>()).validate().violations().is_empty());
}
