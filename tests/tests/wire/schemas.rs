//! What the schemas tell evolution checks and code generators. That they describe what is really
//! written is checked wherever a test writes a body, by `support::write`.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use nimbus_core::__tooling::schema_of;
use nimbus_core::payload;
use nimbus_core::wire::{Base64, TimeSpan};
use rust_decimal::Decimal;
use serde_json::json;
use uuid::Uuid;

use crate::enums::{Carrier, Stage};
use crate::support::validate;

fn fresh_id() -> Uuid {
    nimbus_core::__tooling::envelope::new_id().parse().unwrap()
}

fn today() -> NaiveDate {
    DateTime::<Utc>::from(std::time::SystemTime::now()).date_naive()
}

#[payload]
#[serde(deny_unknown_fields)]
struct Everything {
    #[serde(default, alias = "qty")]
    quantity: u16,
    amount: Option<Decimal>,
    at: DateTime<Utc>,
    #[serde(default = "today")]
    day: NaiveDate,
    #[serde(default = "fresh_id")]
    id: Uuid,
    span: TimeSpan,
    bytes: Base64,
    stage: Option<Stage>,
    by_stage: BTreeMap<Stage, bool>,
}

#[test]
fn fields() {
    let schema = schema_of::<Everything>();
    let fields = &schema.read["properties"];
    assert_eq!(schema.read["additionalProperties"], false);
    assert_eq!(
        schema.read["required"],
        json!(["at", "span", "bytes", "byStage"])
    );
    assert_eq!(schema.written["required"].as_array().unwrap().len(), 9);
    assert_eq!(fields["quantity"]["x-aliases"], json!(["qty"]));
    assert_eq!(fields["quantity"]["default"], 0);
    assert_eq!(
        fields["amount"],
        json!({ "type": ["number", "null"], "format": "decimal" })
    );
    assert_eq!(
        fields["byStage"]["propertyNames"]["enum"],
        json!(["-1", "20", "21"])
    );
    for (field, format) in [
        ("quantity", "uint16"),
        ("at", "date-time"),
        ("day", "date"),
        ("id", "uuid"),
        ("span", "time-span"),
        ("bytes", "byte"),
    ] {
        assert_eq!(fields[field]["format"], format);
    }
    for private in ["nimbus:", "x-codec", "x-text", "x-keys"] {
        assert!(
            !format!("{schema:?}").contains(private),
            "{private} was left in"
        );
    }
}

#[test]
fn defaults_that_change_are_left_out() {
    let schema = schema_of::<Everything>();
    assert_eq!(schema.read["properties"]["id"].get("default"), None);
    assert_eq!(schema.read["properties"]["day"].get("default"), None);
    assert_eq!(schema, schema_of::<Everything>());
}

#[test]
fn enums() {
    let stage = json!({
        "type": "integer",
        "format": "int32",
        "description": "How far an order has come.",
        "enum": [-1, 20, 21],
        "x-enum": [
            { "name": "Rejected", "number": -1 },
            { "name": "InProgress", "number": 20, "aliases": ["Working"], "description": "Being packed." },
            { "name": "Sent", "number": 21 },
        ],
    });
    assert_eq!(schema_of::<Everything>().written["$defs"]["Stage"], stage);

    let carrier = schema_of::<Carrier>();
    assert_eq!(carrier.written["enum"], json!(["ROYAL_MAIL", "UNKNOWN"]));
    assert_eq!(carrier.read.get("enum"), None);
    assert_eq!(
        carrier.read["x-enum"][1],
        json!({ "name": "UNKNOWN", "number": 2, "other": true })
    );
}

#[test]
fn map_keys_have_their_format_unless_an_alias_hides_a_map() {
    type Hidden<T> = BTreeMap<String, T>;
    #[payload]
    struct Maps {
        nested: Option<BTreeMap<u32, Vec<BTreeMap<Uuid, bool>>>>,
        hidden: Hidden<BTreeMap<Uuid, bool>>,
    }
    let fields = &schema_of::<Maps>().read["properties"];
    assert_eq!(fields["nested"]["propertyNames"]["format"], "uint32");
    let inner = &fields["nested"]["patternProperties"][r"^\d+$"]["items"];
    assert_eq!(inner["propertyNames"]["format"], "uuid");
    assert_eq!(fields["hidden"].get("propertyNames"), None);
}

#[test]
fn variants_with_data() {
    #[payload]
    #[serde(tag = "kind")]
    enum Shape {
        #[serde(alias = "Round")]
        Circle { radius: u8 },
        #[serde(other)]
        Unknown,
    }
    let branches = &schema_of::<Shape>().read["oneOf"];
    assert_eq!(branches[0]["x-aliases"], json!(["Round"]));
    assert_eq!(branches[1]["x-other"], true);
}

#[test]
fn the_validator_refuses_the_forms_that_we_do_not_write() {
    assert!(validate(schema_of::<Decimal>().written, "\"1.5\"").is_err());
    assert!(validate(schema_of::<Stage>().written, "\"Sent\"").is_err());
    assert!(validate(schema_of::<BTreeMap<Stage, u8>>().written, r#"{"Sent":1}"#).is_err());
    assert!(
        validate(
            schema_of::<DateTime<Utc>>().written,
            "\"2024-03-05T06:07:08\""
        )
        .is_err()
    );
}
