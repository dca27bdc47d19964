//! A field is found however its key is spelled, and a map's keys are left alone.

use std::collections::BTreeMap;

use nimbus_core::payload;
use serde_json::Value;

use crate::support::{assert_travels_as, assert_unreadable, json, read};

/// Its field is optional, so a key that is not recognised shows as `None` and not as an error.
#[payload]
#[derive(Clone, Debug, Default, PartialEq)]
struct Leaf {
    order_id: Option<u8>,
}

const LEAF: Leaf = Leaf { order_id: Some(1) };

#[test]
fn case_underscores_and_hyphens_do_not_matter() {
    assert_travels_as(LEAF, r#"{"orderId":1}"#);
    for key in [
        "orderID",
        "OrderId",
        "order_id",
        "ORDER_ID",
        "orderid",
        "order-id",
        r"order\u0049d",
    ] {
        assert_eq!(
            read::<Leaf>(&format!(r#"{{"other":[],"{key}":1}}"#)),
            LEAF,
            "{key}"
        );
    }
    assert_eq!(read::<Leaf>(r#"{"orderIds":1}"#), Leaf::default());
}

#[test]
fn names_outside_ascii_match_too() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Mått {
        höjd_över: Option<u8>,
    }
    let expected = Mått {
        höjd_över: Some(1)
    };
    assert_eq!(read::<Vec<Mått>>(r#"[{"HÖJD_ÖVER":1}]"#), [expected]);
}

#[test]
fn two_spellings_are_an_error_that_names_both() {
    let both = "`orderID` and `order_id` are two spellings";
    assert_unreadable::<Vec<Leaf>>(r#"[{"orderID":null,"order_id":2}]"#, "$[0].order_id", both);
    assert_unreadable::<Leaf>(r#"{"orderId":1,"orderId":1}"#, "$.orderId", "appears twice");
    assert_unreadable::<Flat>(r#"{"orderID":1,"order_id":2}"#, "$.order_id", both);
    let tagged = r#"{"kind":"Wrapped","orderID":1,"order_id":2}"#;
    assert_unreadable::<Internal>(tagged, "$.order_id", both);
}

#[test]
fn structs_in_containers_are_lenient_and_map_keys_are_data() {
    type Nest = BTreeMap<String, Vec<Option<(u8, Box<Leaf>)>>>;
    let nest: Nest = read(r#"{"Order_ID":[null,[7,{"Order_ID":1}]],"orderId":[]}"#);
    assert_eq!(nest["Order_ID"], [None, Some((7, Box::new(LEAF)))]);
    assert_eq!(nest["orderId"], []);
}

#[payload]
#[derive(Debug, PartialEq)]
struct Flat {
    own_field: Option<u8>,
    #[serde(flatten)]
    leaf: Leaf,
    #[serde(flatten)]
    rest: BTreeMap<String, Leaf>,
}

#[test]
fn flattened_structs_are_lenient_and_flattened_maps_keep_their_keys() {
    let expected = Flat {
        own_field: Some(2),
        leaf: LEAF,
        rest: [("Some_Key".to_owned(), LEAF)].into(),
    };
    assert_eq!(
        read::<Flat>(r#"{"OWN_FIELD":2,"order_id":1,"Some_Key":{"OrderID":1}}"#),
        expected
    );
    assert_travels_as(
        expected,
        r#"{"ownField":2,"orderId":1,"Some_Key":{"orderId":1}}"#,
    );
}

#[payload]
#[derive(Debug, PartialEq)]
enum External {
    NoData,
    #[serde(alias = "Old")]
    Wrapped(Leaf),
    Pair(u8, Leaf),
    WithFields {
        order_id: Option<u8>,
    },
}

#[test]
fn externally_tagged_enums() {
    assert_travels_as(
        External::WithFields { order_id: Some(1) },
        r#"{"WithFields":{"orderId":1}}"#,
    );
    assert_eq!(read::<External>(r#""no_data""#), External::NoData);
    assert_eq!(
        read::<External>(r#"{"OLD":{"ORDER_ID":1}}"#),
        External::Wrapped(LEAF)
    );
    assert_eq!(
        read::<External>(r#"{"pair":[2,{"ORDER_ID":1}]}"#),
        External::Pair(2, LEAF)
    );
    let with_fields = External::WithFields { order_id: Some(1) };
    assert_eq!(
        read::<External>(r#"{"with_fields":{"ORDER_ID":1}}"#),
        with_fields
    );
    assert_unreadable::<External>(r#"{"Pair":[2,{"orderId":-1}]}"#, "$.Pair[1].orderId", "-1");
}

#[payload]
#[derive(Debug, PartialEq)]
#[serde(tag = "kind")]
enum Internal {
    Wrapped(Leaf),
    #[serde(alias = "Old")]
    Counts {
        per_day: BTreeMap<u8, Leaf>,
    },
    Named {
        per_day: Leaf,
    },
}

#[test]
fn internally_tagged_enums() {
    assert_travels_as(Internal::Wrapped(LEAF), r#"{"kind":"Wrapped","orderId":1}"#);
    assert_eq!(
        read::<Internal>(r#"{"ORDER_ID":1,"Kind":"wrapped"}"#),
        Internal::Wrapped(LEAF)
    );
    let counts = Internal::Counts {
        per_day: [(3, LEAF)].into(),
    };
    assert_eq!(
        read::<Internal>(r#"{"PerDay":{"3":{"order_id":1}},"kind":"old"}"#),
        counts
    );
    let named = Internal::Named { per_day: LEAF };
    assert_eq!(
        read::<Internal>(r#"{"PerDay":{"order_id":1},"kind":"Named"}"#),
        named
    );

    let bad = r#"[{"kind":"Named","perDay":{"orderId":300}}]"#;
    assert_unreadable::<Vec<Internal>>(bad, "$[0].perDay.orderId", "from 0 to 255, found 300");
    assert_unreadable::<Internal>(r#"{"kind":"Named"}"#, "$.perDay", "missing");
    assert_unreadable::<Internal>(r#"{"Kind":"New"}"#, "$.Kind", r#""Named", found "New""#);
    assert_unreadable::<Internal>("{}", "$.kind", "missing");
}

#[payload]
#[derive(Debug, PartialEq)]
#[serde(tag = "type", content = "the_data")]
enum Adjacent {
    Wrapped(Leaf),
    #[serde(other)]
    Unknown,
}

#[test]
fn adjacently_tagged_enums() {
    assert_travels_as(
        Adjacent::Wrapped(LEAF),
        r#"{"type":"Wrapped","the_data":{"orderId":1}}"#,
    );
    let data_first = r#"{"TheData":{"ORDER_ID":1},"Type":"WRAPPED"}"#;
    assert_eq!(read::<Adjacent>(data_first), Adjacent::Wrapped(LEAF));
    assert_eq!(read::<Adjacent>(r#"{"TYPE":"New"}"#), Adjacent::Unknown);
    // A known variant that is broken must not pass as the unknown one.
    assert_unreadable::<Adjacent>(r#"{"type":"wrapped"}"#, "$.the_data", "missing");
}

#[payload]
#[derive(Debug, PartialEq)]
#[serde(untagged)]
enum Untagged {
    Number {
        the_value: u8,
    },
    Text {
        the_value: String,
        note: Option<String>,
    },
    Shouted {
        #[serde(rename = "THE_VALUE")]
        value: u8,
    },
    List(Vec<Leaf>),
    Map(BTreeMap<String, bool>),
}

#[test]
fn untagged_enums() {
    assert_eq!(
        read::<Untagged>(r#"{"TheValue":1}"#),
        Untagged::Number { the_value: 1 }
    );
    let text = Untagged::Text {
        the_value: "a".into(),
        note: Some("n".into()),
    };
    assert_eq!(read::<Untagged>(r#"{"TheValue":"a","NOTE":"n"}"#), text);
    assert_eq!(
        read::<Untagged>(r#"[{"Order_Id":1}]"#),
        Untagged::List(vec![LEAF])
    );
    assert_travels_as(Untagged::Shouted { value: 1 }, r#"{"THE_VALUE":1}"#);
    assert_travels_as(
        Untagged::Map([("The_Value".into(), true)].into()),
        r#"{"The_Value":true}"#,
    );
    assert_unreadable::<Vec<Untagged>>("[true]", "$[0]", "did not match any variant");
}

#[test]
fn several_flattened_enums() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Both {
        #[serde(flatten)]
        external: External,
        #[serde(flatten)]
        adjacent: Option<Adjacent>,
    }
    let both = |adjacent| Both {
        external: External::Pair(2, LEAF),
        adjacent,
    };
    let text = r#"{"PAIR":[2,{"order_id":1}],"TYPE":"wrapped","theData":{"OrderId":1}}"#;
    assert_eq!(read::<Both>(text), both(Some(Adjacent::Wrapped(LEAF))));
    assert_travels_as(both(None), r#"{"Pair":[2,{"orderId":1}]}"#);
}

#[test]
fn recursive_types() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Tree {
        #[serde(default)]
        sub_trees: Vec<Tree>,
    }
    let tree: Tree = read(r#"{"SubTrees":[{"sub_trees":[{"SUBTREES":[{}]}]}]}"#);
    assert_eq!(tree.sub_trees[0].sub_trees[0].sub_trees.len(), 1);
}

#[test]
fn renames_and_aliases_are_lenient_and_an_exact_name_wins() {
    #[payload]
    #[derive(Debug, Default, PartialEq)]
    struct Names {
        #[serde(rename = "sku_code", alias = "articleNo")]
        sku: Option<u8>,
        id: Option<u8>,
        #[serde(rename = "ID")]
        loud_id: Option<u8>,
    }
    assert_eq!(read::<Names>(r#"{"SkuCode":1}"#).sku, Some(1));
    assert_eq!(read::<Names>(r#"{"ARTICLE_NO":1}"#).sku, Some(1));
    assert_unreadable::<Names>(
        r#"{"skuCode":1,"articleNo":1}"#,
        "$.articleNo",
        "`skuCode` and",
    );
    let names: Names = read(r#"{"ID":1,"id":2}"#);
    assert_eq!((names.loud_id, names.id), (Some(1), Some(2)));
    assert_unreadable::<Names>(r#"{"Id":1}"#, "$.Id", "could be `");
}

#[test]
fn null_means_absent_unless_it_is_a_value() {
    fn seven() -> Option<u8> {
        Some(7)
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Defaults {
        #[serde(default)]
        tags: Vec<String>,
        #[serde(default)]
        leaf: Leaf,
        #[serde(default = "seven")]
        level: Option<u8>,
        needed: u8,
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Outer {
        #[serde(flatten)]
        inner: Defaults,
    }
    let nulls = r#"{"tags":null,"leaf":null,"level":null,"needed":1}"#;
    let expected = Defaults {
        tags: vec![],
        leaf: Leaf::default(),
        level: None,
        needed: 1,
    };
    assert_eq!(read::<Defaults>(nulls), expected);
    assert_eq!(read::<Outer>(nulls).inner, expected);
    assert_unreadable::<Defaults>(r#"{"needed":null}"#, "$.needed", "null");
    assert_unreadable::<Outer>(r#"{"needed":null}"#, "$.needed", "null");
    assert_unreadable::<Defaults>("{}", "$.needed", "this required field is missing");
    assert_unreadable::<Leaf>("[1]", "$", "expected an object, found an array");
}

#[test]
fn free_form_json_is_untouched() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Free {
        the_data: Value,
    }
    let data = r#"{"the_data":null,"TheData":[{"Order_ID":"2024-03-05"}]}"#;
    assert_eq!(
        read::<Free>(&format!(r#"{{"TheData":{data}}}"#)).the_data,
        json(data)
    );
}

#[test]
fn an_error_quotes_the_sender_safely() {
    let body = format!(r#"{{"a\n\u001b\"b":"{}"}}"#, "é".repeat(5000));
    let error = crate::support::try_read::<BTreeMap<String, u8>>(&body)
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with(r#"cannot read the message at $["a\n\u{1b}\"b"]: "#),
        "{error}"
    );
    assert!(
        error.contains("expected u8") && error.len() < 500,
        "{error}"
    );
}
