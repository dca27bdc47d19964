//! What the lock remembers, and what it makes of a part of the system.

use nimbus_core::__tooling::evolution::{Lock, LockCheck, View, check_lock};
use nimbus_core::__tooling::schema_of;
use nimbus_core::catalog::{Catalog, Location, MessageEntry};

use crate::pair::{brief, catalog, locked, sent};

version!(with_text { pub lines: Vec<Line> } #[payload] pub struct Line { pub code: Option<String> });
version!(without { pub lines: Vec<Line> } #[payload] pub struct Line {});
version!(with_more { pub lines: Vec<Item>, pub rush: Option<bool> } #[payload] pub struct Item {});
version!(with_number { pub lines: Vec<Line>, pub rush: Option<bool> } #[payload] pub struct Line { pub code: Option<u32> });
version!(with_alias { pub lines: Vec<Line>, pub rush: Option<bool> } #[payload] pub struct Line { #[serde(alias = "CODE")] pub id: Option<u32> });
version!(without_lines { pub rush: Option<bool> });

fn version(name: &str) -> Catalog {
    catalog(module_path!(), name)
}

/// Locks each catalog in turn, through the file's text, and gives the last comparison.
fn history(catalogs: &[Catalog]) -> LockCheck {
    let mut check = Lock::default().check(&catalogs[0], View::Whole);
    for catalog in &catalogs[1..] {
        check = check_lock(catalog, check.updated.to_text().as_bytes(), View::Whole).unwrap();
    }
    check
}

#[test]
fn a_name_reused_with_another_type_is_caught_several_updates_later() {
    let check = history(&["with_text", "without", "with_more", "with_number"].map(version));
    assert_eq!(brief(&check.diff), ["field-name-reused lines[].code"]);
    assert!(
        check.diff.findings[0]
            .summary
            .ends_with("it was string, and is now u32")
    );

    let queued = sent(&with_text::M {
        lines: vec![with_text::Line {
            code: Some("A-1".into()),
        }],
    });
    assert!(queued.message::<with_more::M>().is_ok());
    assert!(queued.message::<with_number::M>().is_err());
}

#[test]
fn a_name_reused_as_an_alias_in_another_spelling_is_caught() {
    let check = history(&["with_text", "without", "with_alias"].map(version));
    assert_eq!(brief(&check.diff)[0], "field-name-reused lines[].CODE");
    let queued = sent(&with_text::M {
        lines: vec![with_text::Line {
            code: Some("A-1".into()),
        }],
    });
    assert!(queued.message::<with_alias::M>().is_err());
}

#[test]
fn a_name_is_remembered_while_its_parent_is_away() {
    let check = history(&["with_text", "without", "without_lines", "with_number"].map(version));
    assert!(brief(&check.diff).contains(&"field-name-reused lines[].code".to_owned()));
}

#[test]
fn a_field_that_comes_back_as_it_was_is_safe_and_leaves_no_trace() {
    let check = history(&["with_text", "without", "with_text"].map(version));
    assert_eq!(
        brief(&check.diff),
        ["safe optional-field-added lines[].code"]
    );
    assert_eq!(check.updated.to_text(), locked(&version("with_text")));
}

#[test]
fn an_accepted_change_is_not_reported_again() {
    let check = history(&["with_text", "without", "with_number", "with_number"].map(version));
    assert_eq!((brief(&check.diff).len(), check.is_behind), (0, false));
}

#[test]
fn a_safe_change_leaves_the_lock_behind() {
    let check = history(&["without", "with_more"].map(version));
    assert!(check.is_behind && !check.diff.is_breaking());
}

fn event<Body: nimbus_core::Message>(package: &str, namespace: &str, name: &str) -> MessageEntry {
    let entry = MessageEntry::event(namespace, name).with_schema(schema_of::<Body>());
    entry.at(Location::new(package, "src/lib.rs", 1))
}

fn of(entries: &[&MessageEntry]) -> Catalog {
    entries.iter().fold(Catalog::new(), |catalog, &entry| {
        catalog.with_message(entry.clone())
    })
}

#[test]
fn a_removed_message_is_compared_with_one_that_takes_its_urn() {
    let other = event::<without::M>("p", "Test", "Other");
    let (first, second) = (
        event::<with_text::M>("p", "Test", "M"),
        event::<with_number::M>("p", "Test", "M"),
    );
    let later = |entry| {
        history(&[
            of(&[&other, &first]),
            of(&[&other]),
            of(&[&other]),
            of(&[&other, entry]),
        ])
    };
    assert_eq!(
        brief(&later(&second).diff),
        ["type-changed lines[].code", "safe message-added"]
    );
    assert_eq!(brief(&later(&first).diff), ["safe message-added"]);
    assert!(!later(&first).updated.to_text().contains("removedMessages"));
}

#[test]
fn a_message_is_removed_only_where_it_would_have_been_seen() {
    let [a, b] = ["A", "B"].map(|name| event::<without::M>("billing", "Billing", name));
    let c = event::<without::M>("shipping", "Shipping", "C");
    let lock = locked(&of(&[&a, &b, &c]));
    let seen = of(&[&a]);
    let packages = View::packages_of(&seen);
    for (view, removed) in [
        (View::Whole, &["B", "C"][..]),
        (View::Packages(&packages), &["B"]),
        (View::Part, &[]),
    ] {
        let check = check_lock(&seen, lock.as_bytes(), view).unwrap();
        assert_eq!(
            check
                .diff
                .breaking()
                .map(|finding| &*finding.message)
                .collect::<Vec<_>>(),
            removed
        );
        assert_eq!(check.updated.message_count(), 3 - removed.len());
    }
}

#[test]
fn a_changed_urn_is_caught_in_any_part() {
    let lock = locked(&of(&[&event::<without::M>("billing", "Billing", "A")]));
    let moved = of(&[&event::<without::M>("contracts", "Contracts", "A")]);
    assert_eq!(
        brief(
            &check_lock(&moved, lock.as_bytes(), View::Part)
                .unwrap()
                .diff
        ),
        ["urn-changed"]
    );
}

#[test]
fn other_repositories_messages_are_not_locked() {
    let own = of(&[&event::<with_text::M>("p", "Test", "M")]);
    let mut merged = own.clone();
    merged.merge(
        of(&[
            &event::<without::M>("q", "Test", "M"),
            &event::<without::M>("q", "Test", "N"),
        ])
        .with_origin("q.json"),
    );
    let check = check_lock(&merged, locked(&own).as_bytes(), View::Whole).unwrap();
    assert_eq!((brief(&check.diff).len(), check.is_behind), (0, false));
}

#[test]
fn moving_code_and_writing_docs_do_not_change_the_file() {
    let mut moved = version("with_text");
    moved.messages[0].location.file = "src/elsewhere.rs".to_owned();
    moved.messages[0].rust_type = "elsewhere::M".to_owned();
    moved.messages[0].description = "Now with docs.".to_owned();
    moved.messages[0].schema.written["properties"]["lines"]["description"] = "The lines.".into();
    assert_eq!(locked(&moved), locked(&version("with_text")));
}
