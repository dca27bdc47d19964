//! The last hours' outcomes, as a bar for each hour.

use maud::{Markup, html};
use nimbus_core::__tooling::envelope::format_time;
use nimbus_resolver::operator::Hour;

use super::text::number;

const HEIGHT: u64 = 64;
/// One failure among a million still shows.
const THINNEST: u64 = 2;
const HOURS_PER_LABEL: usize = 4;

/// From the bottom up, each with its name and the class of its colour.
fn parts(hour: &Hour) -> [(&'static str, &'static str, u64); 3] {
    [
        ("failed", "bad", hour.failed),
        ("skipped", "quiet", hour.skipped),
        ("completed", "good", hour.completed),
    ]
}

pub(crate) fn outcomes(hours: &[Hour]) -> Markup {
    let totals = hours
        .iter()
        .map(|hour| parts(hour).iter().map(|part| part.2).sum::<u64>());
    let Some(most @ 1..) = totals.max() else {
        return html! {};
    };
    let clock = |hour: &Hour| {
        format_time(hour.start)
            .chars()
            .skip(11)
            .take(5)
            .collect::<String>()
    };
    html! {
        section.card id="chart" {
            header {
                h2 { "Last " (hours.len()) " hours " span.dim { "(UTC), up to " (number(most)) " an hour" } }
                span.legend {
                    @for (index, (name, tone, _)) in parts(&hours[0]).into_iter().enumerate().rev() {
                        span.(tone) { (number(hours.iter().map(|hour| parts(hour)[index].2).sum())) " " (name) }
                    }
                }
            }
            div.chart {
                @for (index, hour) in hours.iter().enumerate() {
                    @let counts = parts(hour).map(|(name, _, count)| format!("{} {name}", number(count)));
                    @let about = format!("From {}: {}", clock(hour), counts.join(", "));
                    div title=(about) {
                        svg viewBox={ "0 0 1 " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label=(about) { (bar(hour, most)) }
                        @if index % HOURS_PER_LABEL == 0 { span { (clock(hour)) } }
                    }
                }
            }
        }
    }
}

fn bar(hour: &Hour, most: u64) -> Markup {
    let mut top = HEIGHT;
    let stacked = parts(hour)
        .into_iter()
        .filter(|part| part.2 > 0)
        .map(|(_, tone, count)| {
            let height = (count * (HEIGHT - 2 * THINNEST) / most).max(THINNEST);
            top = top.saturating_sub(height);
            html! { rect class=(tone) y=(top) width="1" height=(height) {} }
        });
    html! { @for part in Vec::from_iter(stacked) { (part) } }
}
