//! What an operator can do besides resubmit and skip. `nb` and the console both do it here, so they
//! refuse the same things in the same words.

use std::time::SystemTime;

use nimbus_core::store::{
    ActionKind, Custody, HandoffEnd, Record, Store, StoreError, Summary, Timer, Timers,
};
use nimbus_resolver::SqlStore;

use super::filter::select_one;
use super::service::{Service, State};
use super::view::{clip, short_type};

pub(crate) enum Operation {
    Pause(String),
    Resume(String),
    Forget(String),
    /// A scheduled message, by its id.
    Cancel(String),
    /// Completes the record's last handoff, or with an error fails it.
    EndHandoff(Record, Option<String>),
    /// Resubmits the record with these bytes, which have been [checked](super::revision).
    Edit(Record, Vec<u8>),
}

impl Operation {
    /// Why it cannot be done now.
    pub(crate) async fn refusal(&self, store: &SqlStore) -> Result<Option<String>, StoreError> {
        let why = match self {
            Self::Pause(name) | Self::Resume(name) | Self::Forget(name) => {
                return Ok(self.refusal_at(name, &Service::all(store).await?));
            }
            Self::Cancel(id) if scheduled(store, id).await?.is_none() => {
                "No message with that id is scheduled: it has been sent or cancelled, or is being sent."
            }
            Self::EndHandoff(record, _) if !has_open_handoff(record) => {
                "The message waits for no outside job."
            }
            Self::Edit(record, _) => return why_no_edit(store, &record.summary).await,
            _ => return Ok(None),
        };
        Ok(Some(why.to_owned()))
    }

    fn refusal_at(&self, name: &str, services: &[Service]) -> Option<String> {
        let shown = clip(name, 255);
        let Some(service) = services.iter().find(|service| service.name() == name) else {
            let known = clip(
                &Vec::from_iter(services.iter().map(Service::name)).join(", "),
                500,
            );
            return Some(format!("There is no endpoint `{shown}`, only: {known}"));
        };
        let why = match (self, service.state(), &service.pause) {
            (Self::Pause(_), _, Some(_)) => "is paused already",
            (Self::Pause(_), State::Unknown, _) => {
                "has had no replica that could pause: it only sends, or its Nimbus is too old"
            }
            (Self::Resume(_), _, None) => "is not paused",
            (Self::Forget(_), State::Running, _) => "has a live replica: stop it first",
            (Self::Forget(_), ..) if !service.is_remembered() => "is forgotten already",
            _ => return None,
        };
        Some(format!("`{shown}` {why}."))
    }

    /// Gives `false`, and changes nothing, where someone else was first.
    pub(crate) async fn apply(
        &self,
        store: &SqlStore,
        by: &str,
        at: SystemTime,
    ) -> Result<bool, StoreError> {
        match self {
            Self::Pause(name) => store.pause(name, by, at).await,
            Self::Resume(name) => store.resume(name).await,
            Self::Forget(name) => store.forget(name).await,
            Self::Cancel(id) => store.cancel(id).await,
            Self::EndHandoff(
                Record {
                    summary, handoffs, ..
                },
                error,
            ) => {
                let (last, end) = (
                    handoffs.len().saturating_sub(1),
                    HandoffEnd::new(error.clone(), by, at),
                );
                (store.end_handoff(&summary.endpoint, &summary.message_id, last, &end)).await
            }
            Self::Edit(record, bytes) => store.edit(record, bytes, by, at).await,
        }
    }

    /// Whether an [`apply`](Self::apply) that got no answer has had its effect.
    pub(crate) async fn has_happened(
        &self,
        store: &SqlStore,
        by: &str,
        at: SystemTime,
    ) -> Result<bool, StoreError> {
        let (Self::EndHandoff(seen, _) | Self::Edit(seen, _)) = self else {
            let services = Service::all(store).await?;
            let any = |name, test: fn(&Service) -> bool| {
                services
                    .iter()
                    .any(|each| each.name() == name && test(each))
            };
            return Ok(match self {
                Self::Pause(name) => any(name, |service| service.pause.is_some()),
                Self::Resume(name) => !any(name, |service| service.pause.is_some()),
                Self::Forget(name) => !any(name, Service::is_remembered),
                _ => self.refusal(store).await?.is_some(),
            });
        };
        let now = store
            .record(&seen.summary.endpoint, &seen.summary.message_id)
            .await?;
        Ok(now.is_some_and(|now| {
            let ends = now
                .handoffs
                .iter()
                .filter_map(|handoff| handoff.end.as_ref());
            let actions = now.actions.iter().map(|action| (&*action.by, action.at));
            (ends.map(|end| (&*end.by, end.at)).chain(actions)).any(|signed| signed == (by, at))
        }))
    }

    /// What was done, and what follows.
    pub(crate) fn report(&self) -> String {
        let title = |record: &Record| clip(short_type(&record.summary.message_type), 60);
        match self {
            Self::Pause(name) => format!(
                "Paused {}. It finishes what is running, and starts nothing more.",
                clip(name, 255)
            ),
            Self::Resume(name) => format!("Resumed {}.", clip(name, 255)),
            Self::Forget(name) => format!(
                "Forgot {}. Its messages stay, and so does its queue on the broker.",
                clip(name, 255)
            ),
            Self::Cancel(id) => format!("Cancelled the scheduled message {}.", clip(id, 64)),
            Self::EndHandoff(record, None) => {
                format!("Completed the handoff of {}.", title(record))
            }
            Self::EndHandoff(record, Some(_)) => {
                format!("Failed the handoff of {}.", title(record))
            }
            Self::Edit(..) => "Edited and resubmitted 1 message.".to_owned(),
        }
    }
}

/// Why a message cannot be edited, whatever the new text.
pub(crate) async fn why_no_edit(
    store: &SqlStore,
    message: &Summary,
) -> Result<Option<String>, StoreError> {
    let why = if !message.status.is_failure() {
        "Only a failure can be edited."
    } else if !store.keeps_edits().await? {
        "The store cannot keep an edit until a service with this version of Nimbus has started on it."
    } else if (select_one(store, message, ActionKind::Resubmit).await?).count() == 0 {
        "The broker's error or skipped queue keeps this message, so it cannot be edited here."
    } else {
        return Ok(None);
    };
    Ok(Some(why.to_owned()))
}

pub(crate) fn has_open_handoff(record: &Record) -> bool {
    record.summary.waits_until.is_some()
        && record
            .handoffs
            .last()
            .is_some_and(|last| last.end.is_none())
}

/// The scheduled message with this id, unless it is being sent.
pub(crate) async fn scheduled(store: &SqlStore, id: &str) -> Result<Option<Timer>, StoreError> {
    // A store of older services has no place for any.
    if store.scheduled(1).await?.is_empty() {
        return Ok(None);
    }
    Timers::waiting(store, id).await
}
