//! Why there is no page.

use axum::{
    Extension,
    response::{IntoResponse, Response},
};
use nimbus_core::store::StoreError;

#[derive(Clone)]
pub(super) enum Problem {
    BadRequest(String),
    Forged,
    NotFound(&'static str),
    /// Why an action cannot be done now, and the page to look at again.
    Refused(String, String),
    NoStore,
    StoreDown(String),
}

impl Problem {
    pub(super) fn stale(again: &str) -> Self {
        let why =
            "This has changed since you looked: it was done already, or someone else was first.";
        Self::Refused(why.to_owned(), again.to_owned())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::StoreDown(error.to_string())
    }
}

/// From code that `nb`'s commands share: what is not the store's fault is the request's.
impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<StoreError>() {
            Ok(error) => error.into(),
            Err(error) => Self::BadRequest(format!("{error:#}")),
        }
    }
}

/// The server makes a page of it.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}
