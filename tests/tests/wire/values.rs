//! Dates, time spans, bytes and numbers.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use nimbus_core::payload;
use nimbus_core::wire::{Base64, TimeSpan, TimeSpanError};
use uuid::Uuid;

use crate::support::{assert_travels_as, assert_unreadable, assert_unwritable, read, write};

/// Puts a value where serde buffers it.
#[payload]
#[derive(Debug, PartialEq)]
#[serde(tag = "t")]
enum Buffered<T> {
    A { v: T },
}

fn buffered(json: &str) -> String {
    format!(r#"{{"t":"A","v":{json}}}"#)
}

#[test]
fn times_are_read_with_or_without_an_offset() {
    for (sent, utc) in [
        ("2024-03-05T06:07:08Z", "2024-03-05T06:07:08"),
        (
            "2024-03-05T06:07:08.123456789",
            "2024-03-05T06:07:08.123456789",
        ),
        ("2024-03-01T00:07:08+05:30", "2024-02-29T18:37:08"),
        ("2024-12-31T23:07:08-0100", "2025-01-01T00:07:08"),
        ("2024-03-05t06:07+01", "2024-03-05T05:07:00"),
        ("2024-03-05", "2024-03-05T00:00:00"),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59.999999999"),
        (
            "9999-12-31T23:59:59.999999999999",
            "9999-12-31T23:59:59.999999999",
        ),
    ] {
        let (sent, naive, utc) = (
            format!("{sent:?}"),
            format!("{utc:?}"),
            format!("\"{utc}Z\""),
        );
        assert_eq!(write(&read::<DateTime<Utc>>(&sent)), utc);
        assert_eq!(write(&read::<NaiveDateTime>(&sent)), naive);
        let zoned: Buffered<DateTime<FixedOffset>> = read(&buffered(&sent));
        assert_eq!(zoned, read(&buffered(&utc)));
    }
    for sent in [
        "2023-02-29T00:00:00Z",
        "2024-03-05T24:00:00",
        "2024-00-05",
        "05/03/2024",
        "",
    ] {
        let body = buffered(&format!("{sent:?}"));
        assert_unreadable::<Buffered<DateTime<Utc>>>(&body, "$.v", "expected a time such as");
    }
}

#[test]
fn an_offset_is_kept_wherever_dotnet_can_hold_it() {
    for (time, written) in [
        ("2024-03-01T00:07:08+05:30", "2024-03-01T00:07:08+05:30"),
        (
            "2024-03-01T00:07:08.500-14:00",
            "2024-03-01T00:07:08.500-14:00",
        ),
        ("2024-03-01T00:07:08+00:00", "2024-03-01T00:07:08Z"),
        (
            "2016-12-31T18:59:60-05:00",
            "2016-12-31T18:59:59.999999999-05:00",
        ),
        ("2024-03-01T15:00:00+14:01", "2024-03-01T00:59:00Z"),
        ("0000-12-31T23:30:00-01:00", "0001-01-01T00:30:00Z"),
    ] {
        let time = DateTime::parse_from_rfc3339(time).unwrap();
        assert_eq!(write(&time), format!("{written:?}"));
    }
    let body = buffered("\"2024-03-01T00:07:08+05:30\"");
    assert_eq!(write(&read::<Buffered<DateTime<FixedOffset>>>(&body)), body);
}

#[test]
fn a_date_is_also_read_from_midnight() {
    let date = NaiveDate::from_ymd_opt(2024, 3, 5).unwrap();
    assert_travels_as(date, "\"2024-03-05\"");
    assert_eq!(read::<NaiveDate>("\"2024-03-05T00:00:00\""), date);
    assert_unreadable::<NaiveDate>("\"2024-03-05T23:00:00Z\"", "$", "expected a date");
}

#[test]
fn what_dotnet_cannot_read_is_not_written() {
    assert_unwritable(
        &vec![DateTime::<Utc>::MAX_UTC],
        "$[0]",
        "outside the years 1 to 9999",
    );
    assert_unwritable(
        &NaiveDate::from_ymd_opt(0, 12, 31).unwrap(),
        "$",
        "outside the years",
    );
    let time = |nanos| NaiveTime::from_hms_nano_opt(6, 7, 59, nanos).unwrap();
    assert_eq!(write(&time(123_456_789)), "\"06:07:59.1234567\"");
    assert_eq!(write(&time(1_500_000_000)), "\"06:07:59.9999999\"");
}

#[test]
fn a_nan_is_refused_with_its_path() {
    #[payload]
    #[derive(Debug, PartialEq)]
    enum Reading {
        Taken {
            by_sensor: BTreeMap<String, Vec<Option<f32>>>,
        },
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Report {
        #[serde(flatten)]
        reading: Reading,
    }
    let report = |value| Report {
        reading: Reading::Taken {
            by_sensor: [("a b".into(), vec![None, Some(value)])].into(),
        },
    };
    assert_travels_as(report(1.1), r#"{"Taken":{"bySensor":{"a b":[null,1.1]}}}"#);
    assert_unwritable(&report(f32::NAN), r#"$.Taken.bySensor["a b"][1]"#, "NaN");
    assert_unwritable(
        &Buffered::A {
            v: f64::NEG_INFINITY,
        },
        "$.v",
        "-inf",
    );
}

#[test]
fn numbers_are_exact_or_refused() {
    assert_eq!(
        read::<(u128, i128)>(&format!("[{},{}]", u128::MAX, i128::MIN)),
        (u128::MAX, i128::MIN)
    );
    assert_eq!(
        read::<f64>("2.2250738585072011e-308"),
        2.225_073_858_507_201e-308
    );
    assert!(read::<f64>("-0").is_sign_negative());
    assert_unreadable::<f64>("1e999", "$", "too large");
    assert_unreadable::<Buffered<f32>>(&buffered("1e39"), "$.v", "too large");
    assert_unreadable::<(u8, u8)>("[1,2,3]", "$", "only 2 items");
}

#[test]
fn a_bad_string_is_located_even_in_a_buffer() {
    let bad = buffered("\"no!\"");
    assert_unreadable::<Buffered<Uuid>>(&bad, "$.v", "expected a GUID");
    assert_unreadable::<Buffered<TimeSpan>>(&bad, "$.v", "expected a time span");
    assert_unreadable::<Buffered<Base64>>(&bad, "$.v", "expected base64");
    assert_unreadable::<Buffered<NaiveTime>>(&bad, "$.v", "expected a time of day");
    assert_unreadable::<Vec<String>>(r#"["\ud800"]"#, "$[0]", "surrogate");
}

#[test]
fn time_spans() {
    assert_travels_as(TimeSpan::ZERO, "\"00:00:00\"");
    assert_travels_as(TimeSpan::from_secs(-86_490), "\"-1.00:01:30\"");
    assert_travels_as(
        TimeSpan::from_ticks(i64::MAX),
        "\"10675199.02:48:05.4775807\"",
    );
    assert_travels_as(
        TimeSpan::from_ticks(i64::MIN),
        "\"-10675199.02:48:05.4775808\"",
    );
    for (text, seconds) in [
        ("2", 172_800),
        ("01:30", 5400),
        ("P1DT2H", 93_600),
        ("PT-1M-30S", -90),
        ("-PT5S", -5),
    ] {
        assert_eq!(text.parse(), Ok(TimeSpan::from_secs(seconds)), "{text}");
    }
    for text in [
        "",
        "P",
        "PT",
        "P1M",
        "24:00:00",
        "00:60:00",
        "00:00:05.",
        "1:2:3:4",
        "+1",
    ] {
        assert_eq!(
            text.parse::<TimeSpan>(),
            Err(TimeSpanError::Malformed),
            "{text}"
        );
    }
    assert_eq!("10675200".parse::<TimeSpan>(), Err(TimeSpanError::TooLong));
    assert_eq!(
        TimeSpan::try_from(Duration::MAX),
        Err(TimeSpanError::TooLong)
    );
    assert_eq!(
        Duration::try_from(TimeSpan::from_ticks(15)),
        Ok(Duration::from_nanos(1500))
    );
    assert_eq!(
        Duration::try_from(TimeSpan::from_ticks(-1)),
        Err(TimeSpanError::Negative)
    );
}

#[test]
fn bytes() {
    assert_travels_as(Base64(vec![251, 255]), "\"+/8=\"");
    assert_eq!(read::<Base64>("\"-_8\""), Base64(vec![251, 255]));
}
