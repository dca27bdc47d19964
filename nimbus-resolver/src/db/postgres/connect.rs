//! From a URL to a pool of connections.

use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, Row};
use url::Url;

use super::Server;
use super::trust::{self, Trust};
use super::tunnel::{Tunnel, Upstream};
use crate::ConnectError;
use crate::db::plain;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The driver logs any other option with its value, which may be a misspelt `password`.
const OPTIONS: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

/// The pool tests a connection as it takes it back, so this soon a second test only costs a round trip.
const JUST_TESTED: Duration = Duration::from_millis(20);

/// The driver sends these three as it connects, so a session that it began has them from the
/// `client`. A pooler begins its sessions itself, and applies them with `SET`.
const IS_OWN_SESSION: &str = "SELECT count(*) = 3 FROM pg_settings
    WHERE name IN ('application_name', 'DateStyle', 'TimeZone') AND source = 'client'";

pub(in crate::db) async fn connect(url: &str) -> Result<Server, ConnectError> {
    let url = parse(url).map_err(ConnectError::Url)?;
    let mut options = options_of(&url).map_err(ConnectError::Url)?;
    let location = location_of(&options);
    let failed = |cause| ConnectError::Database {
        location: location.clone(),
        cause,
    };

    let mut tunnel = None;
    match Trust::of(&url).map_err(ConnectError::Url)? {
        Trust::Driver(mode) => options = trust::without_own_roots(options, mode),
        Trust::Roots { mode, .. } if is_local_socket(&options) => options = options.ssl_mode(mode),
        Trust::Roots { mode, roots } => {
            let upstream = Upstream {
                host: options.get_host().trim_matches(['[', ']']).to_owned(),
                address: setting(&url, "hostaddr"),
                port: options.get_port(),
                database: database_of(&options).to_owned(),
                needs_tls: !matches!(mode, PgSslMode::Prefer),
                tls: trust::client(&url, mode, &roots).map_err(failed)?,
            };
            let opened = Tunnel::open(upstream).await.map_err(failed)?;
            options = opened.entered_by(options);
            tunnel = Some(opened);
        }
    }

    // A pool would try again and again, and then report only that it ran out of time.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, has_own_session(&options)).await;
    let first = first.unwrap_or(Err(sqlx::Error::PoolTimedOut));
    if !first.map_err(plain).map_err(failed)? {
        // A prepared statement belongs to a session, and the next transaction may get another.
        options = options.statement_cache_capacity(0);
    }
    let pool = |size| {
        PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, usage| {
                Box::pin(async move {
                    Ok(usage.idle_for < JUST_TESTED || connection.ping().await.is_ok())
                })
            })
            .connect_lazy_with(options.clone())
    };
    Ok(Server {
        location,
        pool: pool(8),
        leases: pool(3),
        _tunnel: tunnel,
    })
}

async fn has_own_session(options: &PgConnectOptions) -> sqlx::Result<bool> {
    let mut connection = options.connect().await?;
    let row = sqlx::raw_sql(IS_OWN_SESSION).fetch_one(&mut connection);
    let is_own = row.await?.try_get(0)?;
    connection.close().await?;
    Ok(is_own)
}

fn parse(url: &str) -> Result<Url, String> {
    const ADVICE: &str = "write any / ? # @ or % in the password as %2F %3F %23 %40 or %25";
    let url = Url::parse(url).map_err(|error| format!("cannot be read ({error}): {ADVICE}"))?;
    // Such a character ends the password early, and its rest would be taken for a name.
    if url.cannot_be_a_base() || url.fragment().is_some() || url.path().contains('@') {
        return Err(format!(
            "must look like postgres://USER:PASSWORD@HOST/DATABASE: {ADVICE}"
        ));
    }
    if url.query_pairs().any(|(key, _)| !OPTIONS.contains(&&*key)) {
        let known = OPTIONS.join(", ");
        return Err(format!("has an option other than {known}; or {ADVICE}"));
    }
    Ok(url)
}

fn options_of(url: &Url) -> Result<PgConnectOptions, String> {
    let mut options =
        PgConnectOptions::from_url(url).map_err(|error| format!("cannot be used ({error})"))?;
    if options.get_application_name().is_none() {
        options = options.application_name("nimbus");
    }
    // PgBouncer refuses `extra_float_digits`, and the store has no floats.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

/// An option of the URL, or else libpq's environment variable for it.
pub(super) fn setting(url: &Url, option: &str) -> Option<String> {
    let given = url.query_pairs().filter(|(key, _)| key == option).last();
    (given.map(|(_, value)| value.into_owned()))
        .or_else(|| std::env::var(format!("PG{}", option.to_uppercase())).ok())
        .filter(|value| !value.is_empty())
}

fn is_local_socket(options: &PgConnectOptions) -> bool {
    options.get_socket().is_some() || options.get_host().starts_with('/')
}

fn database_of(options: &PgConnectOptions) -> &str {
    options.get_database().unwrap_or(options.get_username())
}

fn location_of(options: &PgConnectOptions) -> String {
    let host = match options.get_socket() {
        Some(folder) => folder.display().to_string(),
        None => options.get_host().to_owned(),
    };
    let (user, port) = (options.get_username(), options.get_port());
    format!("postgres://{user}@{host}:{port}/{}", database_of(options))
}
