//! What became of an action, in words.

use maud::{Markup, html};

use super::text::line;
use crate::commands::console::receipts::Progress;

pub(super) fn notice(progress: &Progress) -> Markup {
    let because = |text: &str, cause| html! { p { (text) } code { (line(cause, 500)) } };
    let (tone, content) = match progress {
        Progress::Done(report) => (
            "good",
            html! {
                p {
                    (line(&report.text, 1000))
                    @for (label, url) in &report.links { " " a href=(url) { (line(label, 100)) } }
                }
            },
        ),
        Progress::Running => (
            "held",
            html! { "Your action is still under way. This will say how it ends; do not repeat it." },
        ),
        Progress::Unknown(cause) => (
            "held",
            because(
                "The store failed during your action. When it is back, this will say whether it happened.",
                cause,
            ),
        ),
        Progress::NotDone(cause) => (
            "bad",
            because(
                "Nothing was changed, because the store failed. Do it again when the store is back.",
                cause,
            ),
        ),
        Progress::Refused(_) => (
            "bad",
            html! { "Nothing was changed: things were no longer as you saw them." },
        ),
    };
    html! { div.notice.(tone) id="report" role="status" { (content) } }
}
