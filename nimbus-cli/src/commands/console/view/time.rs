//! Times. All are UTC, so that two operators read the same page the same way.

use std::time::{Duration, SystemTime};

use maud::{Markup, html};
use nimbus_core::__tooling::envelope::format_time;

/// `2025-03-01 12:00:07`, with the exact time on hover.
pub(crate) fn moment(time: SystemTime) -> Markup {
    let exact = format_time(time);
    let short = exact.split(['.', 'Z']).next().unwrap_or_default();
    hovering(time, &short.replace('T', " "))
}

/// `5 min ago`, with the exact time on hover.
pub(crate) fn ago(time: SystemTime) -> Markup {
    let age = time.elapsed().unwrap_or_default();
    match age.as_secs() {
        ..60 => hovering(time, "just now"),
        _ => since(time),
    }
}

/// Like [`ago`], where seconds matter.
pub(crate) fn since(time: SystemTime) -> Markup {
    let age = time.elapsed().unwrap_or_default();
    match age.as_secs() {
        seconds @ ..60 => hovering(time, &format!("{seconds} s ago")),
        _ => hovering(time, &format!("{} ago", length(age))),
    }
}

/// `in 5 min`, or how long ago.
pub(crate) fn due(time: SystemTime) -> Markup {
    match time.duration_since(SystemTime::now()) {
        Ok(left) => hovering(time, &format!("in {}", length(left))),
        Err(_) => since(time),
    }
}

fn hovering(time: SystemTime, text: &str) -> Markup {
    let exact = format_time(time);
    html! { time datetime=(exact) title=(exact) { (text) } }
}

/// The time from `start` to `end`. Clocks differ between machines, so it may be none.
pub(crate) fn between(start: SystemTime, end: SystemTime) -> String {
    length(end.duration_since(start).unwrap_or_default())
}

fn length(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 60..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
