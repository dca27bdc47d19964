//! Real contracts with every kind of type and name, and Rust's reader for each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::num::NonZeroU32;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use nimbus_core::wire::{Base64, TimeSpan};
use nimbus_core::{Envelope, Message, ReadError, Reply, command, event, payload};
use rust_decimal::Decimal;
use serde_json::Value;
use uuid::Uuid;

/// Applies `#[derive(Debug)]` to each item, below its own attributes.
macro_rules! debug {
    ($($(#[$attribute:meta])* $keyword:ident $name:ident $body:tt)*) => {
        $($(#[$attribute])* #[derive(Debug)] pub(crate) $keyword $name $body)*
    };
}

debug! {
    #[event(namespace = "Lab.Types")]
    struct Scalars {
        flag: bool,
        tiny: i8,
        short: i16,
        int: i32,
        long: i64,
        huge: i128,
        byte: u8,
        ushort: u16,
        uint: u32,
        ulong: u64,
        uhuge: u128,
        count: NonZeroU32,
        float: f32,
        double: f64,
        amount: Decimal,
        text: String,
        letter: char,
        id: Uuid,
        at: DateTime<Utc>,
        local: NaiveDateTime,
        day: NaiveDate,
        time: NaiveTime,
        span: TimeSpan,
        bytes: Base64,
        anything: Value,
    }

    #[event(namespace = "Lab.Types")]
    struct Collections {
        amounts: Vec<Option<Decimal>>,
        tags: BTreeSet<String>,
        raw: Vec<u8>,
        corner: [u16; 2],
        pair: (String, Option<i64>),
        by_name: BTreeMap<String, Vec<Money>>,
        by_number: BTreeMap<i32, bool>,
        by_id: BTreeMap<Uuid, u64>,
        by_priority: BTreeMap<Priority, Carrier>,
        by_carrier: BTreeMap<Carrier, Sku>,
    }

    #[event(namespace = "Lab.Types")]
    struct Optional {
        note: Option<String>,
        blob: Option<Base64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        rarely: Option<u32>,
        /// How often to try.
        #[serde(default = "three")]
        tries: u8,
        #[serde(default = "some_three")]
        limit: Option<u8>,
        #[serde(default)]
        labels: Vec<String>,
        #[serde(alias = "zip")]
        postcode: String,
        strict: Strict,
        #[serde(flatten)]
        money: Money,
        #[serde(flatten)]
        extra: BTreeMap<String, String>,
    }

    #[payload]
    #[serde(deny_unknown_fields)]
    struct Strict { level: u8 }

    /// An exact sum.
    #[payload]
    struct Money { amount: Decimal, currency: String }

    #[event(namespace = "Lab.Types")]
    struct Choices {
        priority: Priority,
        carrier: Carrier,
        payment: Payment,
        figure: Figure,
        step: Step,
        loose: Loose,
        tone: Tone,
    }

    #[payload]
    #[serde(tag = "kind")]
    enum Tone { Quiet, Loud { decibels: u8 } }

    #[payload]
    enum Payment {
        Cash,
        /// Paid by card.
        Card { last_digits: String, cash: bool },
        Transfer(Money),
        Split(u64, Decimal),
        Voucher(Option<String>),
    }

    #[payload]
    #[serde(tag = "kind")]
    enum Figure {
        Circle { radius: Decimal },
        Priced(Money),
        Point,
        #[serde(other)]
        Unknown,
    }

    #[payload]
    #[serde(tag = "t", content = "c")]
    enum Step { Wait(TimeSpan), Go { to: u32 }, Stop }

    #[payload]
    #[serde(untagged)]
    enum Loose {
        Small { size: u8 },
        Large { size: i64, unit: String },
        Number(i64),
        Text(String),
        Nothing,
    }

    #[event(namespace = "Lab.Types")]
    struct Folder { name: String, folders: Vec<Folder>, filter: Option<Filter> }

    #[payload]
    enum Filter { Not(Box<Filter>), All(Vec<Filter>), Named(String) }

    #[event(namespace = "Lab.Types")]
    struct Untyped {
        #[serde(default, with = "reversed")]
        secret: String,
        #[serde(flatten)]
        figure: Figure,
    }

    /// Charges a card.
    #[command(namespace = "Lab.Billing", reply = Receipt)]
    struct ChargePayment {
        #[session_key]
        order_id: String,
        /// With tax.
        total: Money,
        note: Option<String>,
    }

    #[payload(namespace = "Lab.Billing")]
    struct Receipt { number: u64, copy_of: Option<Box<Receipt>> }

    #[command(namespace = "Lab.Billing", reply = Priced, implements(Marker))]
    struct AskPrice { by_urgency: BTreeMap<bool, Option<u16>>, by_day: BTreeMap<NaiveDate, ()> }

    #[payload(namespace = "Lab.Billing")]
    enum Quote { Price(Money), Refused }

    #[payload(namespace = "Lab.Billing")]
    struct NotSold { since: NaiveDate }

    #[payload(replies)]
    enum Priced { Quoted(Quote), NotSold(NotSold) }

    #[event(namespace = "Lab.Billing")]
    struct Marker {}

    #[event(namespace = "Lab.Orders")]
    struct Audited { actor: Option<String>, version: u64 }

    #[event(namespace = "Lab.Orders", implements(Audited))]
    struct OrderChanged { order_id: String, version: u64, line: old::Line }

    // Each field of a base is there as it is, narrower, of another type, or not at all.
    #[event(namespace = "Lab.Shipping", implements(OrderChanged))]
    struct OrderShipped { order_id: String, version: u32, line: new::Line, lines: Vec<old::Line> }

    #[event(urn = "urn:message:lab:renamed:v2", topic = "lab-renamed", namespace = "Lab.Names")]
    struct Renamed {}

    #[event(urn = "scheme:elsewhere", namespace = "Lab.Names")]
    struct Elsewhere {}

    #[event(namespace = "Lab.Names", name = "Outer+Inner")]
    struct Inner {}

    // Nested in a contract that has a field of its name, and beside a type that it would hide.
    #[event(namespace = "Lab.Names")]
    struct Parcel { sent: bool, other: Sent }

    #[payload]
    struct Sent { count: u8 }

    #[event(namespace = "Lab.Names", name = "Parcel+Sent")]
    struct ParcelSent { other: Sent }

    #[event(namespace = "Lab.Names", name = "Parcel+Return+Asked", topic = "returns")]
    struct ReturnAsked { sent: ParcelSent }

    // C# cannot nest a type in its namesake.
    #[event(namespace = "Lab.Names", name = "Twin+Twin")]
    struct Twin {}

    // Named as a namespace is.
    #[event(namespace = "Lab")]
    struct Names {}

    /// Ends with */ and has \u000a, <b>&</b>, @param and C:\users in it.
    ///
    #[doc = "Breaks\u{2028}in\u{85}odd\rplaces. Größe 日本語"]
    #[event(namespace = "Lab.class.System", name = "record")]
    struct Awkward {
        class: String,
        /// */ \u
        to_string: i32,
        hash_code: i32,
        clone: i32,
        message_urn: i32,
        größe: i32,
        #[serde(rename = "2fa \"on\"\\\n")]
        second_factor: bool,
        #[serde(rename = "id")]
        lower: i32,
        #[serde(rename = "ID")]
        upper: i32,
        list: List,
    }

    // Named as types of both platforms are.
    #[payload]
    #[allow(clippy::enum_variant_names)]
    enum List { List(Vec<String>), Object { object: Uuid }, Guid, Variant, Money(Money) }
}

#[payload]
#[derive(Debug)]
pub(crate) struct Sku(String);

#[payload]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    Low = -1,
    High = 10,
    #[serde(other)]
    Unknown = 0,
}

#[payload(names)]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Carrier {
    RoyalMail,
    #[serde(alias = "ups")]
    UnitedParcel,
}

mod old {
    #[nimbus_core::payload]
    #[derive(Debug)]
    pub(crate) struct Line {
        sku: String,
    }
}

mod new {
    #[nimbus_core::payload]
    #[derive(Debug)]
    pub(crate) struct Line {
        sku: String,
        quantity: u16,
    }
}

mod reversed {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&text.chars().rev().collect::<String>())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
        Ok(String::deserialize(from)?.chars().rev().collect())
    }
}

fn three() -> u8 {
    3
}

fn some_three() -> Option<u8> {
    Some(3)
}

/// What Rust reads from an envelope as the contract with this URN, with every digit of its numbers.
pub(crate) fn read(envelope: &Envelope, urn: &str) -> Result<String, ReadError> {
    let shown = |value: &dyn Debug| format!("{value:#?}");
    macro_rules! as_one_of {
        ($($ty:ty),*) => {$(
            if *<$ty>::contract().urn() == *urn {
                return Ok(shown(&envelope.message::<$ty>()?));
            }
        )*};
    }
    as_one_of!(
        Scalars,
        Collections,
        Optional,
        Choices,
        Folder,
        Untyped,
        ChargePayment,
        Audited
    );
    as_one_of!(
        OrderChanged,
        OrderShipped,
        Renamed,
        Elsewhere,
        Inner,
        Parcel,
        ParcelSent,
        ReturnAsked,
        Twin,
        Names,
        Awkward
    );
    as_one_of!(AskPrice, Marker);
    if urn == NotSold::URN {
        return Ok(shown(&envelope.message::<NotSold>()?));
    }
    if urn == Quote::URN {
        return Ok(shown(&envelope.message::<Quote>()?));
    }
    assert_eq!(urn, Receipt::URN);
    Ok(shown(&envelope.message::<Receipt>()?))
}

/// The URNs of the contracts whose names need care, each with that of its fault.
pub(crate) fn faults() -> [(&'static str, String); 5] {
    use nimbus_core::Message;
    [
        Renamed::contract(),
        Elsewhere::contract(),
        Inner::contract(),
        ParcelSent::contract(),
        ReturnAsked::contract(),
    ]
    .map(|contract| (contract.urn, contract.fault_urn()))
}
