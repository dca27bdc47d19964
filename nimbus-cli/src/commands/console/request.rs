//! The [`Operation`] that a form or a link asks for.

use nimbus_core::store::{Record, Store};
use nimbus_resolver::SqlStore;

use super::{
    params::Params,
    problem::Problem,
    target::{by_number, pick},
};
use crate::commands::resolver::{
    operation::Operation,
    revision::{Part, Revision},
};

/// None for a resubmit or a skip.
pub(super) async fn operation(
    store: &SqlStore,
    params: &Params,
) -> Result<Option<Operation>, Problem> {
    let needed = |name| {
        let value = params.get(name).filter(|value| !value.trim().is_empty());
        (value.map(str::to_owned))
            .ok_or_else(|| Problem::BadRequest(format!("{name}: it is missing")))
    };
    Ok(Some(match params.get("action").unwrap_or_default() {
        "pause" => Operation::Pause(needed("endpoint")?),
        "resume" => Operation::Resume(needed("endpoint")?),
        "forget" => Operation::Forget(needed("endpoint")?),
        "cancel" => Operation::Cancel(needed("id")?),
        "complete" => Operation::EndHandoff(picked(store, params).await?, None),
        "fail" => {
            let reason = params
                .get("reason")
                .map(str::trim)
                .filter(|text| !text.is_empty());
            let reason = reason.unwrap_or("an operator failed it").to_owned();
            Operation::EndHandoff(picked(store, params).await?, Some(reason))
        }
        "edit" => {
            let (record, revision) = revision(store, params).await?;
            if let Some(objection) = objections(&revision, params).first() {
                return Err(Problem::BadRequest((*objection).clone()));
            }
            Operation::Edit(record, revision.bytes)
        }
        _ => return Ok(None),
    }))
}

pub(super) async fn revision(
    store: &SqlStore,
    form: &Params,
) -> Result<(Record, Revision), Problem> {
    let record = picked(store, form).await?;
    let part = form.get("whole").map_or(Part::Body, |_| Part::Envelope);
    // A browser sends each line break as CRLF.
    let text = form.get("text").unwrap_or_default().replace("\r\n", "\n");
    let revision = Revision::of(store, &record, part, &text).await?;
    Ok((record, revision))
}

/// The errors, and the warnings unless the operator has accepted them.
pub(super) fn objections<'a>(revision: &'a Revision, form: &Params) -> Vec<&'a String> {
    let warnings = (revision.warnings.iter()).filter(|_| form.get("anyway").is_none());
    revision.errors.iter().chain(warnings).collect()
}

/// The picked message, if it is still as it was seen.
async fn picked(store: &SqlStore, params: &Params) -> Result<Record, Problem> {
    let seen = params.get("pick").unwrap_or_default();
    let record = match by_number(store, seen).await? {
        Some(message) => store.record(&message.endpoint, &message.message_id).await?,
        None => None,
    };
    (record.filter(|record| pick(&record.summary) == seen))
        .ok_or_else(|| Problem::stale(params.back()))
}
