//! Times. All are UTC, so that two operators read the same page the same way.

use std::time::{Duration, SystemTime};

use maud::{Markup, html};
use nimbus_core::__tooling::envelope::format_time;

/// `2025-03-01 12:00:07`, with the exact time on hover.
pub(crate) fn moment(time: SystemTime) -> Markup {
    let exact = format_time(time);
    let short = exact.split(['.', 'Z']).next().unwrap_or_default();
    html! { time datetime=(exact) title=(exact) { (short.replace('T', " ")) } }
}

/// `5 min ago`, with the exact time on hover.
pub(crate) fn ago(time: SystemTime) -> Markup {
    let exact = format_time(time);
    let age = time.elapsed().unwrap_or_default();
    html! {
        time datetime=(exact) title=(exact) {
            @if age.as_secs() < 60 { "just now" } @else { (length(age)) " ago" }
        }
    }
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
