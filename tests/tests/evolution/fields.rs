//! Fields that come, go and change their names.

pair! { optional_added
    old { pub id: u32 }
    new { pub id: u32, pub note: Option<String> }
    finds ["safe optional-field-added note"]
    same [M { id: 1 } => M { id: 1, note: None }]
}

pair! { defaulted_added
    old { pub id: u32 }
    new { pub id: u32, #[serde(default)] pub tags: Vec<String> }
    finds ["safe optional-field-added tags"]
    same [M { id: 1 } => M { id: 1, tags: vec![] }]
}

pair! { optional_removed
    old { pub id: u32, pub note: Option<String> }
    new { pub id: u32 }
    finds ["safe optional-field-removed note"]
    same [M { id: 1, note: None } => M { id: 1 }]
}

pair! { reordered_described_and_nested_type_renamed
    old { pub id: u32, pub to: Address } { #[payload] pub struct Address { pub city: String, pub zip: u32 } }
    new #[doc = "Now with docs."] { #[doc = "Where to."] pub to: Place, pub id: Id } {
        /// A place.
        #[payload] pub struct Place { pub zip: u32, pub city: String }
        #[payload] pub struct Id(pub u32);
    }
    finds []
    same [M { id: 1, to: Address { city: "Åre".into(), zip: 2 } } => M { id: Id(1), to: Place { city: "Åre".into(), zip: 2 } }]
}

pair! { required_added
    old { pub id: u32 }
    new { pub id: u32, pub total: u64 }
    finds ["required-field-added total"]
    same [M { id: 1 } => M { id: 1, total: 0 }]
}

pair! { required_removed
    old { pub id: u32, pub total: u64 }
    new { pub id: u32 }
    finds ["required-field-removed total"]
    same [M { id: 1, total: 0 } => M { id: 1 }]
}

retyped! { required_to_optional
    old (u32) new (Option<u32>)
    finds ["field-made-optional v"]
    same [1 => Some(1)] only_new [None]
}

retyped! { optional_to_required
    old (Option<u32>) new (u32)
    finds ["field-made-required v"]
    same [Some(1) => 1] only_old [None]
}

pair! { required_gains_a_default
    old { pub v: u32 }
    new { #[serde(default)] pub v: u32 }
    finds ["safe field-made-optional v"]
    same [M { v: 0 } => M { v: 0 }, M { v: 7 } => M { v: 7 }]
}

pair! { required_is_sometimes_left_out
    old { pub v: Vec<u8> }
    new { #[serde(default, skip_serializing_if = "Vec::is_empty")] pub v: Vec<u8> }
    finds ["field-made-optional v"]
    same [M { v: vec![] } => M { v: vec![] }]
}

pair! { none_becomes_a_default
    old { pub v: Option<u32> }
    new { #[serde(default)] pub v: u32 }
    finds ["field-made-required v"]
    same [M { v: Some(1) } => M { v: 1 }] only_old [M { v: None }]
}

pair! { none_is_no_longer_written
    old { pub v: Option<u32> }
    new { #[serde(skip_serializing_if = "Option::is_none")] pub v: Option<u32> }
    finds []
    same [M { v: None } => M { v: None }, M { v: Some(1) } => M { v: Some(1) }]
}

pair! { required_renamed
    old { pub total: u64 }
    new { pub amount: u64 }
    finds ["field-renamed amount"]
    same [M { total: 5 } => M { amount: 5 }]
}

pair! { optional_renamed
    old { pub note: Option<String> }
    new { pub comment: Option<String> }
    finds ["field-renamed comment"]
    same [M { note: Some("x".into()) } => M { comment: Some("x".into()) }]
}

pair! { optional_replaced_by_an_unrelated_one
    old { pub note: Option<String> }
    new { pub rush: Option<bool> }
    finds ["safe optional-field-removed note", "safe optional-field-added rush"]
    same [M { note: None } => M { rush: None }]
}

pair! { renamed_with_an_alias
    old { pub note: Option<String> }
    new { #[serde(alias = "note")] pub comment: Option<String> }
    finds ["field-renamed comment"]
    same [M { note: Some("x".into()) } => M { comment: Some("x".into()) }]
}

pair! { renamed_with_an_alias_on_both_sides
    old { #[serde(alias = "comment")] pub note: String }
    new { #[serde(alias = "note")] pub comment: String }
    finds []
    same [M { note: "x".into() } => M { comment: "x".into() }]
}

pair! { renamed_only_in_rust
    old { pub total: u64 }
    new { #[serde(rename = "total")] pub amount: u64 }
    finds []
    same [M { total: 5 } => M { amount: 5 }]
}

pair! { respelled
    old { pub order_id: Option<u32> }
    new #[serde(rename_all = "SCREAMING_SNAKE_CASE")] { pub order_id: Option<u32> }
    finds ["safe key-respelled ORDER_ID"]
    same [M { order_id: Some(5) } => M { order_id: Some(5) }]
}

pair! { added_under_another_spelling_of_a_key
    old { pub user_name: String }
    new { pub user_name: String, pub username: Option<String> }
    finds ["keys-clash userName", "safe optional-field-added username"]
    same [M { user_name: "a".into() } => M { user_name: "a".into(), username: None }]
    only_new [M { user_name: "a".into(), username: Some("b".into()) }]
}

pair! { optional_added_where_unknown_fields_are_denied
    old #[serde(deny_unknown_fields)] { pub id: u32 }
    new #[serde(deny_unknown_fields)] { pub id: u32, pub rush: Option<bool> }
    finds ["field-denied rush"]
    same [M { id: 1 } => M { id: 1, rush: None }] only_new [M { id: 1, rush: Some(true) }]
}

pair! { no_longer_written
    old { pub id: u32 }
    new { #[serde(default, skip_serializing)] pub id: u32 }
    finds ["required-field-removed id"]
    same [M { id: 1 } => M { id: 1 }]
}

pair! { moved_into_a_flattened_struct
    old { pub id: u32, pub city: String }
    new { pub id: u32, #[serde(flatten)] pub to: Address } { #[payload] pub struct Address { pub city: String } }
    finds []
    same [M { id: 1, city: "x".into() } => M { id: 1, to: Address { city: "x".into() } }]
}

pair! { added_beside_a_flattened_map
    old { pub id: u32, #[serde(flatten)] pub rest: BTreeMap<String, String> }
    new { pub id: u32, pub rush: Option<bool>, #[serde(flatten)] pub rest: BTreeMap<String, String> }
    finds ["field-made-optional rush", "type-changed rush"]
    only_old [M { id: 1, rest: [("rush".into(), "maybe".into())].into() }]
    only_new [M { id: 1, rush: Some(true), rest: [].into() }]
}

retyped! { required_added_deep_inside
    old (BTreeMap<String, Vec<Option<Line>>>) { #[payload] pub struct Line { pub sku: u8 } }
    new (BTreeMap<String, Vec<Option<Line>>>) { #[payload] pub struct Line { pub sku: u8, pub count: u8 } }
    finds ["required-field-added v{}[].count"]
    same [[("a".into(), vec![Some(Line { sku: 1 })])].into() => [("a".into(), vec![Some(Line { sku: 1, count: 0 })])].into()]
}

pair! { one_type_in_two_places
    old { pub from: At, pub to: At } { #[payload] pub struct At { pub zip: u16 } }
    new { pub from: At, pub to: At } { #[payload] pub struct At { pub zip: u32 } }
    finds ["type-widened from.zip", "type-widened to.zip"]
    same [M { from: At { zip: 1 }, to: At { zip: 2 } } => M { from: At { zip: 1 }, to: At { zip: 2 } }]
    only_new [M { from: At { zip: 70_000 }, to: At { zip: 1 } }]
}

retyped! { renamed_in_a_recursive_type
    old (Node) { #[payload] pub struct Node { pub label: Option<u8>, pub children: Vec<Node> } }
    new (Tree) { #[payload] pub struct Tree { pub title: Option<u8>, pub children: Vec<Tree> } }
    finds ["field-renamed v.title"]
    same [Node { label: None, children: vec![Node { label: Some(1), children: vec![] }] }
        => Tree { title: None, children: vec![Tree { title: Some(1), children: vec![] }] }]
}

pair! { widened_in_a_message_that_contains_itself
    old { pub n: u8, pub next: Option<Box<Link>> } { #[payload] pub struct Link { pub to: M, pub weight: u8 } }
    new { pub n: u8, pub next: Option<Box<Link>> } { #[payload] pub struct Link { pub to: M, pub weight: u16 } }
    finds ["type-widened next.weight"]
    same [M { n: 1, next: Some(Box::new(Link { to: M { n: 2, next: None }, weight: 3 })) }
        => M { n: 1, next: Some(Box::new(Link { to: M { n: 2, next: None }, weight: 3 })) }]
    only_new [M { n: 1, next: Some(Box::new(Link { to: M { n: 2, next: None }, weight: 300 })) }]
}

/// The old version always writes the field, but it accepts bodies from before the field was added.
mod default_removed {
    use nimbus_core::__tooling::evolution::Direction;

    use crate::pair::{expect, sent};

    version!(older { pub id: u32 });
    version!(old { pub id: u32, #[serde(default)] pub count: u32 });
    version!(new { pub id: u32, pub count: u32 });

    #[test]
    fn breaks_on_what_the_old_version_accepted() {
        let found = expect(module_path!(), &["field-made-required count"]);
        assert!(found.findings[0].breaks(Direction::NewReadsOld));
        assert!(!found.findings[0].breaks(Direction::OldReadsNew));

        let queued = sent(&older::M { id: 1 });
        assert!(queued.message::<old::M>().is_ok());
        assert!(queued.message::<new::M>().is_err());
        assert_eq!(
            sent(&new::M { id: 1, count: 2 })
                .message::<old::M>()
                .unwrap()
                .count,
            2
        );
    }
}

#[test]
fn the_fix_for_a_rename_names_both_keys() {
    let version =
        |name| crate::pair::catalog(&format!("{}::required_renamed", module_path!()), name);
    let diff = nimbus_core::__tooling::evolution::diff(&version("old"), &version("new"));
    let text = diff.to_string();
    for step in [
        r#"keep the old key with `#[serde(rename = "total")]`"#,
        r#"`#[serde(rename = "total", alias = "amount")]` everywhere, then `#[serde(alias = "total")]`"#,
    ] {
        assert!(text.contains(step), "{text}");
    }
}
