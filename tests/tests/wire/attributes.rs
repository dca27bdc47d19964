//! The user's own `serde` attributes and derives win over ours.

use std::time::Duration;

use nimbus_core::__tooling::schema_of;
use nimbus_core::payload;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

use crate::decimals::Priced;
use crate::support::{assert_travels_as, assert_unreadable, read};

#[test]
fn rename_all_and_skip() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(rename_all = "snake_case", deny_unknown_fields)]
    struct Snake {
        order_id: u8,
        #[serde(skip)]
        cache: Duration,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    }
    let snake = Snake {
        order_id: 1,
        cache: Duration::ZERO,
        note: None,
    };
    assert_eq!(read::<Snake>(r#"{"OrderId":1}"#), snake);
    assert_travels_as(snake, r#"{"order_id":1}"#);
    assert_unreadable::<Snake>(r#"{"order_id":1,"extra":1}"#, "$.extra", "unknown field");
}

#[test]
fn deriving_serde_again_changes_nothing() {
    #[payload]
    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Again {
        order_id: u8,
    }
    assert_travels_as(Again { order_id: 1 }, r#"{"orderId":1}"#);
}

mod seconds {
    use super::*;

    pub fn serialize<S: Serializer>(span: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        span.as_secs().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        u64::deserialize(deserializer).map(Duration::from_secs)
    }
}

fn as_text<S: Serializer>(amount: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(amount)
}

fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[payload]
#[derive(Debug, PartialEq)]
struct Codecs {
    #[serde(default, with = "seconds")]
    wait: Duration,
    #[serde(with = "seconds")]
    #[schemars(with = "u64")]
    limit: Duration,
    #[serde(serialize_with = "as_text")]
    text: Decimal,
    #[serde(deserialize_with = "or_default")]
    lines: Vec<Priced>,
}

#[test]
fn a_fields_own_codec_is_used() {
    let codecs = |wait, lines| Codecs {
        wait: Duration::from_secs(wait),
        limit: Duration::from_secs(9),
        text: Decimal::new(150, 2),
        lines,
    };
    let line = || {
        vec![Priced {
            amount: Decimal::new(250, 2),
        }]
    };
    let text = r#"{"wait":5,"limit":9,"text":"1.50","lines":[{"amount":2.50}]}"#;
    assert_eq!(crate::support::write(&codecs(5, line())), text);
    assert_eq!(
        read::<Codecs>(&text.replace("amount", "AMOUNT")),
        codecs(5, line())
    );
    assert_eq!(
        read::<Codecs>(r#"{"wait":null,"limit":9,"text":1.50,"lines":null}"#),
        codecs(0, vec![])
    );
}

#[test]
fn the_schema_does_not_guess_what_a_codec_does() {
    let schema = schema_of::<Codecs>();
    let (written, read) = (&schema.written["properties"], &schema.read["properties"]);
    assert_eq!(written["wait"], json!({ "x-custom": "seconds" }));
    assert_eq!(written["limit"]["format"], "uint64");
    assert_eq!(written["text"], json!({ "x-custom": "as_text" }));
    assert_eq!(read["text"]["format"], "decimal");
    assert_eq!(written["lines"]["type"], "array");
    assert_eq!(read["lines"]["x-custom"], "or_default");
}

#[test]
fn a_failed_conversion_is_reported_where_it_happened() {
    #[payload]
    #[derive(Clone, Debug, PartialEq)]
    #[serde(try_from = "u8", into = "u8")]
    struct Even(u8);

    impl TryFrom<u8> for Even {
        type Error = &'static str;

        fn try_from(number: u8) -> Result<Self, Self::Error> {
            number
                .is_multiple_of(2)
                .then_some(Self(number))
                .ok_or("odd")
        }
    }
    impl From<Even> for u8 {
        fn from(even: Even) -> Self {
            even.0
        }
    }
    assert_travels_as(vec![Even(2)], "[2]");
    assert_unreadable::<Vec<Even>>("[2,3]", "$[1]", "odd");
}

#[test]
fn a_bad_value_in_a_flattened_option_is_an_error_and_not_none() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Discount {
        percent: u8,
        code: String,
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Order {
        #[serde(flatten)]
        discount: Option<Discount>,
    }
    let body = r#"{"percent":300,"code":"X"}"#;
    crate::support::assert_unreadable::<Order>(body, "$.percent", "from 0 to 255, found 300");
    assert_eq!(
        read::<Order>(&body.replace("300", "30"))
            .discount
            .unwrap()
            .percent,
        30
    );
    assert_eq!(
        read::<Order>(r#"{"percent":null,"code":null}"#).discount,
        None
    );
}
