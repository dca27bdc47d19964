//! [`Properties`] as they are stored: beside a parked message, and in a parcel.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::message::Properties;

/// Fields are only ever added, with a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredProperties {
    #[serde(skip_serializing_if = "Option::is_none")]
    message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlation_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_to: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    headers: Vec<(String, String)>,
    /// In base 64.
    #[serde(skip_serializing_if = "Option::is_none")]
    native_headers: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    defect: Option<String>,
}

impl From<Properties> for StoredProperties {
    fn from(properties: Properties) -> Self {
        Self {
            message_id: properties.message_id.as_deref().map(str::to_owned),
            correlation_id: properties.correlation_id,
            content_type: properties.content_type,
            reply_to: properties.reply_to,
            headers: properties.headers,
            defect: properties.defect,
            native_headers: (properties.native_headers).map(|bytes| BASE64_STANDARD.encode(bytes)),
        }
    }
}

impl From<StoredProperties> for Properties {
    fn from(stored: StoredProperties) -> Self {
        Self {
            message_id: stored.message_id.map(Into::into),
            correlation_id: stored.correlation_id,
            content_type: stored.content_type,
            reply_to: stored.reply_to,
            headers: stored.headers,
            defect: stored.defect,
            native_headers: (stored.native_headers)
                .and_then(|text| Some(BASE64_STANDARD.decode(text).ok()?.into())),
        }
    }
}
