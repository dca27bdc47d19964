//! No digit of a decimal is lost, in either direction.

use std::collections::BTreeMap;

use nimbus_core::payload;
use rust_decimal::Decimal;

use crate::support::{
    assert_travels_as, assert_unreadable, assert_unwritable, read, try_read, write,
};

/// More digits than a float holds.
const LONG: &str = "1234567890123456.789012345670";

type Money = Decimal;
type Prices = BTreeMap<String, Vec<Option<Money>>>;

#[payload]
#[derive(Debug, PartialEq)]
pub struct Priced {
    pub amount: Money,
}

fn long() -> Decimal {
    LONG.parse().unwrap()
}

fn amount(json: &str) -> String {
    read::<Priced>(&format!(r#"{{"amount":{json}}}"#))
        .amount
        .to_string()
}

/// Whether this build has `rust_decimal`'s `serde-float`, with no `arbitrary_precision` behind it.
fn serde_float_rounds() -> bool {
    !serde_json::to_string(&long()).unwrap().contains(LONG)
}

#[test]
fn numbers_and_strings_keep_their_digits_and_their_scale() {
    let zeros = "0".repeat(40);
    for (sent, held) in [
        (LONG, LONG),
        ("19.90", "19.90"),
        ("-0.001", "-0.001"),
        ("-0", "0"),
        ("0e99999", "0"),
        ("1E+3", "1000"),
        ("1.50e-3", "0.00150"),
        (
            "79228162514264337593543950335",
            "79228162514264337593543950335",
        ),
        (
            "79228162514264337593543950335.00",
            "79228162514264337593543950335",
        ),
        ("1e-28", "0.0000000000000000000000000001"),
        (&format!("1.5{zeros}"), "1.5000000000000000000000000000"),
    ] {
        assert_eq!(amount(sent), held);
        assert_eq!(amount(&format!("\"{sent}\"")), held);
    }
}

#[test]
fn what_a_decimal_cannot_hold_is_an_error() {
    for sent in [
        "79228162514264337593543950336",
        "0.12345678901234567890123456789",
        "9.9999999999999999999999999999",
        "1e-29",
        "1e29",
        "1e2000000000",
    ] {
        for json in [sent.to_owned(), format!("\"{sent}\"")] {
            let body = format!(r#"{{"amount":{json}}}"#);
            assert_unreadable::<Priced>(&body, "$.amount", "without losing digits");
        }
    }
    for text in ["", ".", "1,5", "1.2.3", "NaN", "--1", "1e"] {
        let body = format!(r#"{{"amount":"{text}"}}"#);
        assert_unreadable::<Priced>(&body, "$.amount", "is not a decimal");
    }
}

#[test]
fn containers_aliases_and_newtypes() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(transparent)]
    struct Total(Decimal);

    #[payload]
    #[derive(Debug, PartialEq)]
    struct Basket {
        prices: Prices,
        total: Total,
        label: String,
        ratio: f64,
    }
    let basket = Basket {
        prices: [(
            "a".into(),
            vec![Some(long()), None, Some(long() + Decimal::new(1, 12))],
        )]
        .into(),
        total: Total(long()),
        label: "1.50".into(),
        ratio: 0.5,
    };
    let prices = format!(r#"{{"a":[{LONG},null,1234567890123456.789012345671]}}"#);
    let text = format!(r#"{{"prices":{prices},"total":{LONG},"label":"1.50","ratio":0.5}}"#);
    assert_travels_as(basket, &text);
}

#[test]
fn flatten_and_enums() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(tag = "by")]
    enum Payment {
        Card { value: Money, fee: f64 },
        Voucher { value: String },
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(untagged)]
    enum Limit {
        Amount(Money),
        Rule(String),
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Order {
        #[serde(flatten)]
        priced: Priced,
        payments: Vec<Payment>,
        limits: Vec<Limit>,
    }
    let order = Order {
        priced: Priced { amount: long() },
        payments: vec![
            Payment::Voucher { value: "10".into() },
            Payment::Card {
                value: long(),
                fee: 0.1,
            },
        ],
        limits: vec![Limit::Amount(long()), Limit::Rule("none".into())],
    };
    let payments =
        format!(r#"[{{"by":"Voucher","value":"10"}},{{"by":"Card","value":{LONG},"fee":0.1}}]"#);
    let text = format!(r#"{{"amount":{LONG},"payments":{payments},"limits":[{LONG},"none"]}}"#);

    // With `serde-str` too, serde's buffers can carry a decimal only as a float.
    if serde_json::from_str::<Decimal>("\"1\"").is_err() {
        assert_eq!(write(&order), text);
        assert_unreadable::<Order>(&text, "$.amount", "turn one of them off");
    } else {
        assert_travels_as(order, &text);
    }
}

#[test]
fn a_number_is_not_taken_for_an_earlier_variants_string() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(untagged)]
    enum Either {
        Text(String),
        Amount(Decimal),
    }
    assert_eq!(read::<Either>(r#""12.5""#), Either::Text("12.5".into()));
    assert_unreadable::<Either>(LONG, "$", "put the decimal before the string");
    // With `serde-str` alone a decimal takes no float, so the number can only be refused.
    let takes_floats = serde_json::from_str::<Decimal>("1").is_ok();
    let expected = takes_floats.then_some(Either::Amount(Decimal::new(125, 1)));
    assert_eq!(try_read::<Either>("12.50").ok(), expected);
}

#[test]
fn a_generic_field_is_exact_or_refused() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Range<T> {
        from: T,
    }
    let range = Range { from: long() };
    let text = format!(r#"{{"from":{LONG}}}"#);
    assert_eq!(read::<Range<Decimal>>(&text), range);
    if serde_float_rounds() {
        assert_unwritable(&range, "$.from", "`serde-float`");
    } else {
        assert_eq!(write(&range), text);
    }
}

#[test]
fn a_string_with_the_pattern_of_a_decimal_stays_a_string() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Textual {
        #[schemars(regex(pattern = r"^-?\d+(\.\d+)?$"))]
        amount: String,
    }
    assert_travels_as(
        Textual {
            amount: "1.50".into(),
        },
        r#"{"amount":"1.50"}"#,
    );
}
