//! Properties that hold for every type: what passes the rules reads back what it wrote, and
//! `nb verify`, `nb diff` and the reader agree on every value.

#[path = "../support/folder.rs"]
#[expect(dead_code, reason = "other tests use the rest of it")]
mod folder;
mod forms;

use std::any::type_name;
use std::fmt::Debug;
use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset};
use fastrand::Rng;
use nimbus_core::__tooling::envelope::encode_body;
use nimbus_core::__tooling::evolution::{Direction, diff};
use nimbus_core::__tooling::schema_of;
use nimbus_core::catalog::{Catalog, MessageEntry, Schema};
use nimbus_core::{Envelope, Limits};
use rust_decimal::Decimal;
use serde::{Serialize, de::DeserializeOwned};

use folder::Folder;
use forms::*;

const SAMPLES: usize = 24;

/// One type, with all that the properties need of it.
struct Case {
    name: String,
    schema: Schema,
    /// The JSON of each sample, and the sample as `Debug` shows it.
    written: Vec<(String, String)>,
    /// Why a sample could not be written.
    refusal: Option<String>,
    read: fn(&str) -> Result<String, String>,
}

fn case<T>() -> Case
where
    T: Sample + Debug + Serialize + DeserializeOwned + 'static,
    T: nimbus_core::__private::schemars::JsonSchema,
{
    let mut rng = Rng::with_seed(7);
    let (mut written, mut refusal) = (Vec::new(), None);
    for value in (0..SAMPLES).map(|_| T::sample(&mut rng)) {
        match encode_body(&value, &Limits::default()) {
            Ok(json) => written.push((String::from_utf8(json).unwrap(), format!("{value:?}"))),
            Err(error) => refusal = Some(error.to_string()),
        }
    }
    Case {
        name: type_name::<T>().replace("round_trip::forms::", ""),
        schema: schema_of::<T>(),
        written,
        refusal,
        read: |body| {
            let envelope = Envelope::from_slice(envelope("Any", body).as_bytes()).unwrap();
            let read = envelope.message::<T>().map_err(|error| error.to_string())?;
            Ok(format!("{read:?}"))
        },
    }
}

fn envelope(name: &str, body: &str) -> String {
    format!(r#"{{"messageType":["urn:message:Test:{name}"],"message":{body}}}"#)
}

macro_rules! cases {
    ($($ty:ty),*) => { vec![$(case::<$ty>()),*] };
}

macro_rules! in_every_place {
    ($($ty:ty),*) => {
        vec![$(cases![Plain<$ty>, Flat<$ty>, Rest<$ty>, External<$ty>, Internal<$ty>, Adjacent<$ty>, Untagged<$ty>]),*]
    };
}

macro_rules! with_every_part {
    ($($form:ident),*) => {
        vec![$(cases![$form<Plain<Option<u8>>>, $form<External<u8>>, $form<Internal<u8>>, $form<Adjacent<u8>>, $form<Untagged<u8>>]),*]
    };
}

/// Families of types that are alike enough to be versions of each other.
static FAMILIES: LazyLock<Vec<Vec<Case>>> = LazyLock::new(|| {
    let mut families = in_every_place![
        u8,
        i64,
        u128,
        f32,
        String,
        Decimal,
        DateTime<FixedOffset>,
        Level,
        Option<u128>,
        Vec<bool>
    ];
    families.extend(with_every_part![
        Beside,
        StrictFlat,
        RepeatsBefore,
        Collects
    ]);
    families.extend([
        cases![ByNumber, ByBool, ByLevel, ByWide],
        cases![
            Beside<ByNumber>,
            Beside<ByBool>,
            Beside<ByLevel>,
            Beside<ByWide>
        ],
        cases![
            Beside<Plain<u128>>,
            Beside<External<u128>>,
            Beside<Adjacent<u128>>,
            Beside<Flat<u8>>
        ],
        cases![LeftOut, LeftOutWell, Beside<LeftOut>, Plain<Vec<LeftOut>>],
        cases![
            OptionLeftOut,
            OtherDefault,
            OneWayOption,
            OneWay,
            OneWayAliased,
            OneWayRespelled
        ],
        cases![
            Unwritten,
            Strict,
            StrictUnread,
            Beside<Strict>,
            Discounted,
            RestByNumber,
            OnlyRestByNumber
        ],
        cases![
            RepeatsAfter<Plain<Option<u8>>>,
            Twice<Plain<Option<u8>>>,
            Beside<Twice<Strict>>,
            RepeatsTag
        ],
        cases![Shadowed, Ordered, UnreadVariant, OneWayVariant],
    ]);
    families
});

fn all() -> impl Iterator<Item = &'static Case> + Clone {
    FAMILIES.iter().flatten()
}

impl Case {
    fn entry(&self, name: &str) -> MessageEntry {
        MessageEntry::event("Test", name).with_schema(self.schema.clone())
    }

    fn catalog(&self) -> Catalog {
        Catalog::new().with_message(self.entry("OrderPlaced"))
    }

    fn passes_the_rules(&self) -> bool {
        self.catalog().validate_partial().violations().is_empty()
    }

    /// The first sample that does not come back as it was.
    fn first_loss(&self) -> Option<String> {
        self.refusal
            .clone()
            .or(self.written.iter().find_map(|(json, shown)| {
                let back = (self.read)(json);
                (back.as_ref() != Ok(shown)).then(|| format!("{json} is read as {back:?}"))
            }))
    }
}

/// Each type with its relatives, and with the type in its place in the next family.
fn pairs() -> impl Iterator<Item = (&'static Case, &'static Case)> {
    let within = FAMILIES.iter().flat_map(|family| {
        (family.iter()).flat_map(move |one| family.iter().map(move |other| (one, other)))
    });
    let across = FAMILIES
        .windows(2)
        .flat_map(|two| two[0].iter().zip(&two[1]));
    within.chain(across.flat_map(|(one, other)| [(one, other), (other, one)]))
}

#[track_caller]
fn assert_none(disagreements: impl Iterator<Item = String>) {
    let all = Vec::from_iter(disagreements);
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn the_rules_pass_exactly_the_types_that_read_back_what_they_write() {
    assert_none(
        all().filter_map(|case| match (case.passes_the_rules(), case.first_loss()) {
            (true, Some(loss)) => Some(format!("{} passes, but {loss}", case.name)),
            (false, None) => Some(format!(
                "{} loses nothing, but:\n{}",
                case.name,
                case.catalog().validate_partial()
            )),
            _ => None,
        }),
    );
    assert!(all().filter(|case| !case.passes_the_rules()).count() > 25);
}

#[test]
fn verify_refuses_exactly_what_the_reader_refuses() {
    let folder = Folder::new();
    let name_of = |case: &Case| {
        let position = all().position(|other| std::ptr::eq(case, other));
        format!("Case{}", position.unwrap())
    };
    let entries = all().map(|case| case.entry(&name_of(case)));
    let catalog = entries.fold(Catalog::new(), Catalog::with_message);
    folder.write("catalog.json", catalog.to_json());

    std::fs::create_dir(folder.path("sent")).unwrap();
    let mut sent = Vec::new();
    // Of the types that the rules find fault with, `nb verify` knows those with a wide integer.
    let is_known = |case: &Case| case.name.contains("u128") || case.passes_the_rules();
    for (writer, reader) in pairs().filter(|(_, reader)| is_known(reader)) {
        let name = name_of(reader);
        for (body, _) in writer.written.iter().take(6) {
            folder.write(
                &format!("sent/{:05}.json", sent.len()),
                envelope(&name, body),
            );
            sent.push((reader, body));
        }
    }
    let run = folder.nb("verify sent --format json --no-workspace --catalog catalog.json");
    let report = run.json();
    let files = report["files"].as_array().unwrap();
    assert_eq!(files.len(), sent.len());
    assert_none(files.iter().zip(sent).filter_map(|(file, (reader, body))| {
        let mut findings = file["findings"].as_array().unwrap().iter();
        let is_refused = findings.any(|finding| finding["severity"] == "error");
        let is_checked = !file["findings"].to_string().contains("not checked");
        let read = (reader.read)(body);
        (is_refused != read.is_err() && is_checked).then(|| {
            format!(
                "{} reads {body} as {read:?}; nb: {}",
                reader.name, file["findings"]
            )
        })
    }));
}

#[test]
fn what_diff_calls_safe_is_read() {
    let mut safe = 0;
    assert_none(
        pairs()
            .filter(|(old, _)| old.passes_the_rules())
            .flat_map(|(old, new)| {
                let found = diff(&old.catalog(), &new.catalog());
                let ways = [
                    (Direction::NewReadsOld, old, new),
                    (Direction::OldReadsNew, new, old),
                ];
                let ways = ways.into_iter().filter(|(direction, ..)| {
                    !found
                        .breaking()
                        .any(|finding| finding.breaks(*direction) || finding.deploy_first.is_none())
                });
                let ways = Vec::from_iter(ways);
                safe += ways.len();
                ways.into_iter()
                    .filter_map(move |(direction, writer, reader)| {
                        let error = writer
                            .written
                            .iter()
                            .find_map(|(json, _)| (reader.read)(json).err())?;
                        Some(format!(
                            "{} to {}, {direction:?}: {error}",
                            old.name, new.name
                        ))
                    })
            }),
    );
    assert!(safe > 200, "{safe}");
}
