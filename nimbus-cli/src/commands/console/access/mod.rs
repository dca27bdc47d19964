//! Who may look, and who may act.

mod hosts;
mod secret;
mod sessions;

use std::net::IpAddr;

use anyhow::{Result, bail};
use axum::http::{HeaderMap, header};

pub(super) use self::secret::Token;
use self::{hosts::Hosts, secret::Secret, sessions::Sessions};

pub(super) struct Access {
    pub hosts: Hosts,
    door: Door,
}

enum Door {
    /// Whoever can reach loopback is this operator.
    Open(Operator),
    Locked(Token, Sessions),
}

/// Someone who is let in.
#[derive(Clone)]
pub(super) struct Operator {
    /// What they signed in as. It is their own claim: everyone has the same token.
    pub name: Option<String>,
    /// In each of their forms. Another site cannot read it, so cannot forge a form.
    pub form_key: Secret,
}

impl Operator {
    /// How a message's history names them.
    pub(super) fn signature(&self) -> String {
        match &self.name {
            Some(name) => format!("{name} (console)"),
            None => "console".to_owned(),
        }
    }
}

impl Access {
    pub(super) fn new(bind: IpAddr, names: &[String], token: Option<Token>) -> Result<Self> {
        let hosts = Hosts::new(bind, names)?;
        let door = match (token, hosts.exposure()) {
            (Some(token), _) => Door::Locked(token, Sessions::default()),
            (None, None) => Door::Open(Operator {
                name: None,
                form_key: Secret::random()?,
            }),
            (None, Some(exposure)) => bail!(
                "{exposure} opens the console to other machines, so it needs a token. Set {}, \
                 or give --token-file FILE; `openssl rand -hex 32` makes a good one",
                Token::VARIABLE
            ),
        };
        Ok(Self { hosts, door })
    }

    pub(super) fn is_locked(&self) -> bool {
        matches!(self.door, Door::Locked(..))
    }

    pub(super) fn operator(&self, headers: &HeaderMap) -> Option<Operator> {
        match &self.door {
            Door::Open(operator) => Some(operator.clone()),
            Door::Locked(_, sessions) => sessions.find(headers),
        }
    }

    /// Whether the request is an operator's, or bears the token.
    pub(super) fn lets_scrape(&self, headers: &HeaderMap) -> bool {
        let offered = headers.get(header::AUTHORIZATION);
        let offered =
            offered.and_then(|value| str::from_utf8(value.as_bytes()).ok()?.split_once(' '));
        match (&self.door, offered) {
            (Door::Locked(ours, _), Some((scheme, token)))
                if scheme.eq_ignore_ascii_case("bearer") =>
            {
                ours.matches(token.trim())
            }
            _ => self.operator(headers).is_some(),
        }
    }

    /// The `Set-Cookie` value of a new session, if the token is right.
    pub(super) fn sign_in(
        &self,
        headers: &HeaderMap,
        token: &str,
        name: &str,
    ) -> Result<Option<String>> {
        match &self.door {
            Door::Locked(ours, sessions) if ours.matches(token.trim()) => {
                let name = String::from_iter(name.trim().chars().take(60));
                let operator = Operator {
                    name: (!name.is_empty()).then_some(name),
                    form_key: Secret::random()?,
                };
                sessions.open(headers, operator).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn sign_out(&self, headers: &HeaderMap) {
        if let Door::Locked(_, sessions) = &self.door {
            sessions.close(headers);
        }
    }
}

/// Whether a browser says that a page of another origin made this request.
pub(super) fn is_cross_origin(headers: &HeaderMap) -> bool {
    // This one stays true behind a proxy that rewrites `Host`, but plain HTTP does not carry it.
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin";
    }
    headers.get(header::ORIGIN).is_some_and(|origin| {
        let origin = origin.to_str().ok().and_then(|text| text.split_once("://"));
        let host = hosts::host_header(headers);
        !origin.is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
    })
}
