//! Changes to a message's identity, bases, reply and session key.

use nimbus_core::__tooling::envelope::session_key;
use nimbus_core::__tooling::evolution::{Direction, First};
use nimbus_core::catalog::{Catalog, ConsumerEntry};
use nimbus_core::{Message, Reply, Request, command, event, payload};

use crate::pair::{catalog, expect, sent};

/// A module with the modules `old` and `new`, and the statements of its test.
macro_rules! case {
    ($name:ident old { $($old:item)* } new { $($new:item)* } $($test:tt)*) => {
        #[allow(dead_code, unused_imports)]
        mod $name {
            use super::*;
            pub mod old { use super::*; $($old)* }
            pub mod new { use super::*; $($new)* }

            #[test]
            fn verdict_agrees_with_the_envelopes() { $($test)* }
        }
    };
}

/// Whether a handler of `Consumed` is run for this message.
fn reaches<Consumed: Message>(message: &impl Message) -> bool {
    sent(message)
        .message_types()
        .any(|urn| urn == Consumed::contract().urn())
}

fn session<M: Message>(message: &M) -> Option<String> {
    let field = M::contract()
        .identities()
        .iter()
        .find_map(|each| each.session_key)?;
    session_key(sent(message).body(), field)
}

case! { added_and_moved
    old { #[event(namespace = "Test")] pub struct A; }
    new {
        pub mod moved { #[nimbus_core::event(namespace = "Test")] pub struct A; }
        #[event(namespace = "Test")] pub struct B;
    }
    expect(module_path!(), &["safe message-added"]);
    assert!(reaches::<new::moved::A>(&old::A) && reaches::<old::A>(&new::moved::A));
}

case! { removed
    old { #[event(namespace = "Test")] pub struct A; #[event(namespace = "Test")] pub struct B; }
    new { #[event(namespace = "Test")] pub struct A; }
    let found = expect(module_path!(), &["message-removed"]);
    assert_eq!(found.findings[0].deploy_first, Some(First::Senders));
    assert!(!reaches::<new::A>(&old::B));
}

case! { namespace_changed
    old { #[event(namespace = "Shop")] pub struct A { pub id: u8 } }
    new { #[event(namespace = "Store")] pub struct A { pub id: u16 } }
    expect(module_path!(), &["urn-changed", "type-widened id"]);
    assert!(!reaches::<new::A>(&old::A { id: 1 }) && !reaches::<old::A>(&new::A { id: 1 }));
}

case! { type_renamed
    old { #[event(namespace = "Test")] pub struct Paid { pub id: u8 } }
    new { #[event(namespace = "Test")] pub struct Settled { pub id: u8 } }
    assert_eq!(expect(module_path!(), &["urn-changed"]).deployment, None);
    assert!(!reaches::<new::Settled>(&old::Paid { id: 1 }));
}

case! { type_renamed_under_its_old_name
    old { #[event(namespace = "Test")] pub struct Paid; }
    new { #[event(namespace = "Test", name = "Paid")] pub struct Settled; }
    expect(module_path!(), &[]);
    assert!(reaches::<new::Settled>(&old::Paid) && reaches::<old::Paid>(&new::Settled));
}

case! { topic_changed
    old { #[event(namespace = "Test")] pub struct A; }
    new { #[event(namespace = "Test", topic = "elsewhere")] pub struct A; }
    expect(module_path!(), &["topic-changed"]);
    assert_ne!(old::A::contract().topic(), new::A::contract().topic());
}

case! { kind_changed
    old { #[event(namespace = "Test")] pub struct A; }
    new { #[command(namespace = "Test")] pub struct A; }
    expect(module_path!(), &["kind-changed"]);
    let with_two_consumers = |mut catalog: Catalog| {
        for endpoint in ["x", "y"] {
            let consumer = ConsumerEntry::new(endpoint, endpoint).consuming(&catalog.messages[0]);
            catalog.consumers.push(consumer);
        }
        catalog.validate()
    };
    assert!(!with_two_consumers(catalog(module_path!(), "old")).has_errors());
    assert!(with_two_consumers(catalog(module_path!(), "new")).has_errors());
}

case! { base_of_a_base_removed
    old {
        #[event(namespace = "Test")] pub struct Top;
        #[event(namespace = "Test", implements(Top))] pub struct Middle;
        #[event(namespace = "Test", implements(Middle))] pub struct Leaf;
    }
    new {
        #[event(namespace = "Test")] pub struct Top;
        #[event(namespace = "Test")] pub struct Middle;
        #[event(namespace = "Test", implements(Middle))] pub struct Leaf;
    }
    let found = expect(module_path!(), &["base-removed", "base-removed"]);
    assert_eq!(found.findings[0].headline(), "`Leaf` no longer implements urn:message:Test:Top");
    assert!(reaches::<old::Top>(&old::Leaf) && !reaches::<old::Top>(&new::Leaf));
}

case! { base_added
    old { #[event(namespace = "Test")] pub struct Top; #[event(namespace = "Test")] pub struct Leaf; }
    new { #[event(namespace = "Test")] pub struct Top; #[event(namespace = "Test", implements(Top))] pub struct Leaf; }
    expect(module_path!(), &["base-added"]);
    assert!(!reaches::<old::Top>(&old::Leaf) && reaches::<old::Top>(&new::Leaf));
}

case! { redundant_base_dropped
    old {
        #[event(namespace = "Test")] pub struct Top;
        #[event(namespace = "Test", implements(Top))] pub struct Middle;
        #[event(namespace = "Test", implements(Top, Middle))] pub struct Leaf;
    }
    new {
        #[event(namespace = "Test")] pub struct Top;
        #[event(namespace = "Test", implements(Top))] pub struct Middle;
        #[event(namespace = "Test", implements(Middle))] pub struct Leaf;
    }
    expect(module_path!(), &[]);
    assert!(reaches::<old::Top>(&new::Leaf));
}

// Neither change breaks its own message.
case! { base_takes_a_name_that_its_child_gives_up
    old {
        #[event(namespace = "Test")] pub struct Base {}
        #[event(namespace = "Test", implements(Base))] pub struct Child { pub code: Option<String> }
    }
    new {
        #[event(namespace = "Test")] pub struct Base { pub code: Option<bool> }
        #[event(namespace = "Test", implements(Base))] pub struct Child {}
    }
    let found = expect(module_path!(), &["type-narrowed code", "safe optional-field-added code"]);
    assert!(found.findings[0].summary.ends_with("as its base `Base` reads it"));
    assert!(sent(&old::Child { code: Some("A-1".into()) }).message::<new::Base>().is_err());
    assert!(sent(&new::Child {}).message::<old::Base>().is_ok());
}

case! { session_key_moved
    old { #[event(namespace = "Test")] pub struct A { #[session_key] pub order: u8, pub user: u8 } }
    new { #[event(namespace = "Test")] pub struct A { pub order: u8, #[session_key] pub user: u8 } }
    expect(module_path!(), &["session-key-changed"]);
    assert_ne!(session(&old::A { order: 1, user: 2 }), session(&new::A { order: 1, user: 2 }));
}

case! { inherited_session_key_lost
    old {
        #[event(namespace = "Test")] pub struct Base { #[session_key] pub order: u8 }
        #[event(namespace = "Test", implements(Base))] pub struct Child { pub order: u8 }
    }
    new {
        #[event(namespace = "Test")] pub struct Base { pub order: u8 }
        #[event(namespace = "Test", implements(Base))] pub struct Child { pub order: u8 }
    }
    let found = expect(module_path!(), &["session-key-changed", "session-key-changed"]);
    assert_eq!(found.findings[1].headline(), "`Child` lost the session key `order`");
    assert_eq!((session(&old::Child { order: 1 }), session(&new::Child { order: 1 })), (Some("1".into()), None));
}

case! { own_session_key_now_inherited
    old {
        #[event(namespace = "Test")] pub struct Base { #[session_key] pub order: u8 }
        #[event(namespace = "Test", implements(Base))] pub struct Child { #[session_key] pub order: u8 }
    }
    new {
        #[event(namespace = "Test")] pub struct Base { #[session_key] pub order: u8 }
        #[event(namespace = "Test", implements(Base))] pub struct Child { pub order: u8 }
    }
    expect(module_path!(), &[]);
    assert_eq!(session(&old::Child { order: 1 }), session(&new::Child { order: 1 }));
}

case! { reply_added
    old { #[command(namespace = "Test")] pub struct Ask; }
    new { #[command(namespace = "Test", reply = Yes)] pub struct Ask; #[payload] pub struct Yes; }
    let found = expect(module_path!(), &["reply-changed reply:"]);
    assert_eq!(found.findings[0].deploy_first, Some(First::Consumers));
    assert!(old::Ask::contract().reply_urn().is_none() && new::Ask::contract().reply_urn().is_some());
}

case! { reply_replaced
    old { #[command(namespace = "Test", reply = Yes)] pub struct Ask; #[payload] pub struct Yes; }
    new { #[command(namespace = "Test", reply = Sure)] pub struct Ask; #[payload] pub struct Sure; }
    expect(module_path!(), &["reply-changed reply:"]);
    assert_ne!(<old::Ask as Request>::Reply::URN, <new::Ask as Request>::Reply::URN);
}

case! { reply_gains_a_required_field
    old {
        #[command(namespace = "Test", reply = Receipt)] pub struct Ask;
        #[event(namespace = "Test")] pub struct Receipt { pub id: u8 }
    }
    new {
        #[command(namespace = "Test", reply = Receipt)] pub struct Ask;
        #[event(namespace = "Test")] pub struct Receipt { pub id: u8, pub total: u8 }
    }
    let found = expect(module_path!(), &["required-field-added reply:total", "required-field-added total"]);
    assert!(found.findings[0].breaks(Direction::NewReadsOld) && !found.findings[0].breaks(Direction::OldReadsNew));
    // The consumer writes the reply, so the order is the opposite of a message's.
    assert_eq!(found.findings[0].deploy_first, Some(First::Consumers));
    assert!(sent(&old::Receipt { id: 1 }).message::<new::Receipt>().is_err());
    assert!(sent(&new::Receipt { id: 1, total: 2 }).message::<old::Receipt>().is_ok());
}

case! { reply_becomes_one_of_several
    old { #[command(namespace = "Test", reply = Yes)] pub struct Ask; #[payload] pub struct Yes; }
    new {
        #[command(namespace = "Test", reply = Answer)] pub struct Ask;
        #[payload(replies)] pub enum Answer { Yes(Yes), No(No) }
        #[payload] pub struct Yes;
        #[payload] pub struct No;
    }
    let found = expect(module_path!(), &["reply-changed reply:"]);
    assert!(found.findings[0].summary.starts_with("may now also be") && found.findings[0].summary.ends_with(":No"));
    assert_eq!(found.findings[0].deploy_first, Some(First::Senders));
}

case! { one_of_several_replies_goes_and_another_gains_a_field
    old {
        #[command(namespace = "Test", reply = Answer)] pub struct Ask;
        #[payload(replies)] pub enum Answer { Yes(Yes), No(No), Maybe(Maybe) }
        #[payload] pub struct Yes;
        #[payload] pub struct No {}
        #[payload] pub struct Maybe;
    }
    new {
        #[command(namespace = "Test", reply = Verdict)] pub struct Ask;
        #[payload(replies)] pub enum Verdict { Refused(No), Granted(Yes) }
        #[payload] pub struct Yes;
        #[payload] pub struct No { pub reason: String }
    }
    let found = expect(module_path!(), &["reply-changed reply:", "required-field-added reply:<No>.reason"]);
    assert_eq!(found.findings[0].deploy_first, Some(First::Consumers));
}

case! { replies_reordered
    old {
        #[command(namespace = "Test", reply = Answer)] pub struct Ask;
        #[payload(replies)] pub enum Answer { Yes(Yes), No(No) }
        #[payload] pub struct Yes { pub id: u8 }
        #[payload] pub struct No;
    }
    new {
        #[command(namespace = "Test", reply = Answer)] pub struct Ask;
        #[payload(replies)] pub enum Answer { No(No), Yes(Yes) }
        #[payload] pub struct Yes { pub id: u8 }
        #[payload] pub struct No;
    }
    expect(module_path!(), &[]);
}

case! { a_wide_integer_moves_into_a_flattened_struct
    old { #[event(namespace = "Test")] pub struct Paid { pub total: u128 } }
    new {
        #[event(namespace = "Test")] pub struct Paid { #[serde(flatten)] pub sums: Sums }
        #[payload] pub struct Sums { pub total: u128 }
        #[nimbus_core::consumes(Paid)] async fn note() {}
    }
    let found = expect(module_path!(), &["made-unreadable total"]);
    assert_eq!(found.findings[0].deploy_first, None);
    assert!(sent(&old::Paid { total: 5 }).message::<new::Paid>().is_err());
}

case! { limits_loosened
    old {
        #[event(namespace = "Test")]
        pub struct Paid { #[schemars(length(max = 5))] pub code: String, #[schemars(range(min = 2, max = 9))] pub parts: i32 }
    }
    new {
        #[event(namespace = "Test")]
        pub struct Paid { #[schemars(length(max = 10))] pub code: String, #[schemars(range(min = -1, max = 9))] pub parts: i32 }
    }
    let found = expect(module_path!(), &["type-widened code", "type-widened parts"]);
    assert!(found.findings.iter().all(|each| each.deploy_first == Some(First::Consumers)));
}

case! { limits_tightened_or_shifted
    old {
        #[event(namespace = "Test")]
        pub struct Paid { #[schemars(length(max = 10))] pub code: String, #[schemars(range(min = 2, max = 9))] pub parts: i32 }
    }
    new {
        #[event(namespace = "Test")]
        pub struct Paid { #[schemars(length(min = 1, max = 10))] pub code: String, #[schemars(range(min = 3, max = 10))] pub parts: i32 }
    }
    expect(module_path!(), &["type-narrowed code", "type-changed parts"]);
}
