//! Secrets. None has `Debug` or `==`, so none reaches a log or is compared byte by byte.

use std::{env, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use nimbus_core::__tooling::text::decode_text;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::files;

#[derive(Clone)]
pub(crate) struct Secret(String);

impl Secret {
    pub(super) fn random() -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
        Ok(Self(format!("{:032x}", u128::from_be_bytes(bytes))))
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares digests, so that not even the length shows in the time taken.
    pub(crate) fn matches(&self, offered: &str) -> bool {
        let (ours, theirs) = (Sha256::digest(&self.0), Sha256::digest(offered));
        ours[..].ct_eq(&theirs[..]).into()
    }
}

/// What operators sign in with. It is never an argument, which other users could see in `ps`.
pub(crate) struct Token(Secret);

impl Token {
    pub(super) const VARIABLE: &str = "NIMBUS_CONSOLE_TOKEN";
    const MIN_LENGTH: usize = 16;

    pub(crate) fn load(file: Option<&Path>) -> Result<Option<Self>> {
        let (bytes, source) = match (file, env::var_os(Self::VARIABLE)) {
            (Some(file), _) => (files::read(file)?, file.display().to_string()),
            (None, Some(value)) => (value.into_encoded_bytes(), Self::VARIABLE.to_owned()),
            (None, None) => return Ok(None),
        };
        let text = decode_text(&bytes).with_context(|| format!("cannot read {source}"))?;
        let token = text.trim();
        ensure!(
            token.chars().count() >= Self::MIN_LENGTH && !token.contains(char::is_control),
            "the token in {source} must be one line of at least {} characters; \
             `openssl rand -hex 32` makes a good one",
            Self::MIN_LENGTH
        );
        Ok(Some(Self(Secret(token.to_owned()))))
    }

    pub(super) fn matches(&self, offered: &str) -> bool {
        self.0.matches(offered)
    }
}
