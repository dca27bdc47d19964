//! The form in which a failed message gets a new body.

use axum::{Extension, extract::Path, http::StatusCode};
use maud::{Markup, html};
use nimbus_core::__tooling::text::decode_text;

use crate::commands::{
    console::{
        params::Params,
        problem::Problem,
        request,
        state::{Visit, Visiting},
        target::{pick, record},
        view::{
            json, messages,
            page::Page,
            parts::{contract_url, heading, post},
            text::{block, line},
        },
    },
    resolver::{operation::why_no_edit, revision::around_body},
};

pub(crate) async fn show(
    Extension(visit): Visiting,
    Path(number): Path<String>,
) -> Result<Page, Problem> {
    let store = visit.console.store()?;
    let record = record(store, &number).await?;
    let (message, url) = (&record.summary, messages::url(&record.summary));
    if let Some(why) = why_no_edit(store, message).await? {
        return Err(Problem::Refused(why, url));
    }
    let body = around_body(&record.bytes).filter(|_| visit.params.get("whole").is_none());
    let mut form = Params::of("pick", pick(message)).with("back", &url);
    form = match (&body, decode_text(&record.bytes)) {
        (Some([_, body, _]), _) => form.with("text", json::indented(body)),
        (None, Ok(text)) => form
            .with("whole", "yes")
            .with("text", json::indented(&text)),
        (None, Err(_)) => form
            .with("whole", "yes")
            .with("text", String::from_utf8_lossy(&record.bytes)),
    };
    let tools = html! {
        @if let Some(url) = contract_url(&message.message_type) { a.button href=(url) { "Its contract" } }
        @if body.is_some() { a.button href={ (url) "/edit?whole=yes" } { "Edit the whole envelope" } }
    };
    let notice = html! {
        div.notice.quiet {
            p { (line(&messages::title(message), 120)) " at " (line(&message.endpoint, 60)) " was set aside because:" }
            (block(message.reason.as_deref().unwrap_or_default(), 2000))
        }
    };
    Ok(page(&visit, &form, tools, notice, false))
}

/// The form again, with what was typed, if that cannot be resubmitted as it is.
pub(crate) async fn objections(visit: &Visit) -> Option<Page> {
    let form = &visit.params;
    let (status, lines, can_insist) = match request::revision(visit.console.store().ok()?, form)
        .await
    {
        Ok((_, revision)) => {
            let lines = Vec::from_iter(request::objections(&revision, form).into_iter().cloned());
            (
                StatusCode::UNPROCESSABLE_ENTITY,
                lines,
                revision.errors.is_empty(),
            )
        }
        Err(Problem::StoreDown(why)) => (StatusCode::SERVICE_UNAVAILABLE, vec![why], false),
        // It may be the second click on a form that has done its work.
        Err(_) => return None,
    };
    let notice = html! {
        div.notice.(if can_insist { "held" } else { "bad" }) id="objections" role="alert" {
            strong { "Nothing was changed." }
            @for each in lines.iter().take(50) { p { (line(each, 1000)) } }
        }
    };
    (!lines.is_empty()).then(|| Page {
        status,
        ..page(visit, form, html! {}, notice, can_insist)
    })
}

fn page(visit: &Visit, form: &Params, tools: Markup, notice: Markup, can_insist: bool) -> Page {
    let part = form.get("whole").map_or("Body", |_| "Envelope");
    let controls = html! {
        label { (part) textarea name="text" rows="18" required spellcheck="false" autofocus { (json::escape_hidden(form.get("text").unwrap_or_default())) } }
        div.tools {
            @if can_insist { label.inline { input type="checkbox" name="anyway" value="yes"; "Accept the warnings" } }
            a.button href=(form.back()) { "Cancel" }
            button.primary { "Check and resubmit" }
        }
    };
    let request = form.keeping(|name| matches!(name, "pick" | "whole"));
    let content = html! {
        (heading(
            html! { "Edit and resubmit" },
            html! { "The new text is checked against the contract. The history keeps the original, and your name." },
            tools,
        ))
        (notice)
        section.card.editor { (post(visit, form.back(), &request.with("action", "edit"), controls)) }
    };
    Page::still("Edit and resubmit", content)
}
