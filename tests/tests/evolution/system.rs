//! Who is affected, and in which order to deploy.

use nimbus_core::__tooling::evolution::{First, diff};
use nimbus_core::__tooling::schema_of;
use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};
use nimbus_core::payload;

use crate::pair::{brief, catalog, expect};

macro_rules! shop {
    ($version:ident { $($fields:tt)* }) => {
        #[allow(dead_code)]
        mod $version {
            use nimbus_core::{command, consumes, endpoint};

            #[command(namespace = "Shop.Billing")]
            pub struct ChargePayment { #[session_key] pub order_id: String, $($fields)* }

            #[endpoint(produces(ChargePayment))]
            pub struct Ordering;

            #[endpoint]
            pub struct Billing;

            #[consumes(ChargePayment, endpoint = Billing)]
            async fn charge() {}
        }
    };
}

shop!(old { pub amount_cents: u32 });
shop!(new { pub amount_cents: u64, pub note: Option<String> });

const MANUAL: &str = include_str!("../../../docs/evolution.md");

#[test]
fn the_manual_shows_the_real_output() {
    let found = expect(
        module_path!(),
        &["type-widened amountCents", "safe optional-field-added note"],
    )
    .to_string();
    assert!(MANUAL.contains(&found), "docs/evolution.md lacks:\n{found}");

    let lock = crate::pair::locked(&catalog(module_path!(), "new"))
        .replace("nimbus-tests", "shop-contracts");
    assert!(MANUAL.contains(&lock), "docs/evolution.md lacks:\n{lock}");
}

#[test]
fn the_manual_lists_every_kind_of_change() {
    for change in nimbus_core::__tooling::evolution::ChangeKind::ALL {
        assert!(
            MANUAL.contains(&format!("`{}`", change.id())),
            "{}",
            change.id()
        );
    }
}

#[payload]
struct Small {
    id: u8,
}

#[payload]
struct Wide {
    id: u16,
}

#[payload]
struct WideWithMore {
    id: u16,
    more: u8,
}

#[payload]
struct WithMore {
    id: u8,
    more: u8,
}

#[payload]
#[serde(rename_all = "UPPERCASE")]
struct Loud {
    id: u8,
}

/// An event with its sender and its consumer.
fn flow<Body: nimbus_core::Reply>(name: &str, from: &str, to: &str) -> Catalog {
    let event = MessageEntry::event("Test", name).with_schema(schema_of::<Body>());
    Catalog::new()
        .with_endpoint(EndpointEntry::new(from).producing(&event))
        .with_consumer(ConsumerEntry::new(format!("on_{name}"), to).consuming(&event))
        .with_message(event)
}

fn both(mut first: Catalog, second: Catalog) -> Catalog {
    first.merge(second);
    first
}

#[test]
fn a_new_required_field_is_sent_before_it_is_needed() {
    let found = diff(
        &flow::<Small>("A", "x", "y"),
        &flow::<WithMore>("A", "x", "y"),
    );
    assert_eq!(found.findings[0].deploy_first, Some(First::Senders));
    assert_eq!(
        found.findings[0].order(),
        "deploy the senders (x), wait until no old message is queued, failed or deferred, then deploy the consumers (y)"
    );
}

#[test]
fn changes_to_one_message_that_need_opposite_orders_have_none() {
    let found = diff(
        &flow::<Small>("A", "x", "y"),
        &flow::<WideWithMore>("A", "x", "y"),
    );
    assert_eq!(
        brief(&found),
        ["type-widened id", "required-field-added more"]
    );
    assert!(
        found
            .findings
            .iter()
            .all(|finding| finding.deploy_first.is_none())
    );
    assert_eq!(found.deployment, None);
}

#[test]
fn the_orders_of_several_messages_are_chained_unless_they_form_a_circle() {
    let release = |last| {
        let old = both(flow::<Small>("A", "x", "y"), flow::<Small>("B", "y", last));
        diff(
            &old,
            &both(flow::<Wide>("A", "x", "y"), flow::<Wide>("B", "y", last)),
        )
    };
    assert!(
        release("z")
            .to_string()
            .ends_with("2 breaking changes; deploy z, then y, then x")
    );
    assert_eq!(release("x").deployment, None);
}

#[test]
fn an_endpoint_that_sends_to_itself_has_no_safe_order() {
    let found = diff(&flow::<Small>("A", "x", "x"), &flow::<Wide>("A", "x", "x"));
    assert_eq!(found.findings[0].deploy_first, None);
}

#[test]
fn consumers_of_a_base_and_of_a_fault_are_affected() {
    fn system<Body: nimbus_core::Reply>() -> Catalog {
        let base = MessageEntry::event("Test", "Base").with_schema(schema_of::<Body>());
        let fault =
            MessageEntry::event("MassTransit", "Fault[[Test:A]]").with_schema(schema_of::<Body>());
        let mut catalog = flow::<Body>("A", "x", "y");
        catalog.messages[0].bases.push(base.urn.clone());
        catalog
            .with_consumer(ConsumerEntry::new("record", "audit").consuming(&base))
            .with_consumer(ConsumerEntry::new("alert", "alerts").consuming(&fault))
            .with_message(base)
            .with_message(fault)
    }
    let found = diff(&system::<Small>(), &system::<Wide>());
    assert_eq!(brief(&found), ["type-widened id", "type-widened id"]);
    assert_eq!(
        found.findings[0].harm(),
        [
            "old consumers (alerts, audit and y) fail on or alter some values in new messages (from x)"
        ]
    );
}

#[test]
fn a_respelled_key_is_safe_only_among_our_own_readers() {
    let with_java = |catalog: Catalog| {
        let java = EndpointEntry::external("java").consuming(&catalog.messages[0]);
        catalog.with_endpoint(java)
    };
    let (old, new) = (flow::<Small>("A", "x", "y"), flow::<Loud>("A", "x", "y"));
    assert_eq!(brief(&diff(&old, &new)), ["safe key-respelled ID"]);
    let found = diff(&with_java(old), &with_java(new));
    assert_eq!(
        found.findings[0].harm()[0],
        "old consumers (java) may be unable to read new messages (from x)"
    );
}

#[test]
fn names_cannot_drive_the_terminal() {
    let name = "A\u{1b}[2J\n";
    let found = diff(
        &flow::<Small>(name, "x\u{7}", "y"),
        &flow::<Wide>(name, "x\u{7}", "y"),
    )
    .to_string();
    assert!(
        found.contains(r"`A\u{1b}[2J\n`") && !found.contains(['\u{1b}', '\u{7}']),
        "{found}"
    );
}
