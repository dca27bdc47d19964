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
    /// Things are no longer as the operator saw them. It holds the page to look at again.
    Stale(String),
    NoStore,
    StoreDown(String),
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
