//! URLs, and what is said about a bad one.

use nimbus_resolver::{ConnectError, connect, open};
use nimbus_tests::postgres::Cluster;
use nimbus_tests::proxy::Proxy;

use crate::support::{Database, Kind, on_both};

/// All that a program could print about an error.
fn said(error: ConnectError) -> String {
    format!("{error} {error:?}")
}

on_both!(only_connect_creates_a_store);
async fn only_connect_creates_a_store(kind: Kind) {
    let database = Database::new(kind);
    for _ in 0..2 {
        let error = open(&database.url).await.unwrap_err();
        assert!(matches!(error, ConnectError::Missing { .. }), "{error}");
    }
    assert!(!database.file().exists());
    connect(&database.url).await.unwrap();
    open(&database.url).await.unwrap();
}

#[tokio::test]
async fn a_sqlite_path_has_several_spellings() {
    let database = Database::new(Kind::Sqlite);
    let folder = database.folder.path().display();
    connect(format!("sqlite://{folder}/é #1%3F.db"))
        .await
        .unwrap();
    assert!(database.folder.path().join("é #1?.db").is_file());
    for url in [
        "sqlite:{}/é #1%3F.db",
        " SQLite://{}/%C3%A9%20%231%3F.db?mode=rwc\n",
    ] {
        open(url.replace("{}", &folder.to_string())).await.unwrap();
    }
}

#[tokio::test]
async fn a_bad_sqlite_url_names_its_fault() {
    let database = Database::new(Kind::Sqlite);
    std::fs::write(database.file(), "id,amount\n1,20\n".repeat(50)).unwrap();
    let (before, folder) = (database.fingerprint(), database.folder.path().display());
    for (url, expected) in [
        (database.url.clone(), "file is not a database"),
        (format!("sqlite://{folder}"), "it is a folder"),
        (format!("sqlite://{folder}/no/a.db"), "/no does not exist"),
        (format!("sqlite://{folder}/a.db?mode=ro"), "has options"),
        (format!("sqlite://{folder}/a\0.db"), "cannot open the store"),
        ("sqlite::memory:".into(), "would keep nothing"),
        ("sqlite://".into(), "names no file"),
        (String::new(), "must look like sqlite://PATH"),
    ] {
        let error = connect(&url).await.unwrap_err().to_string();
        assert!(error.contains(expected), "{url}: {error}");
    }
    assert_eq!(database.fingerprint(), before);
    assert_eq!(database.folder.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_malformed_url_is_not_repeated() {
    // Should a check give way, each of these still leads only to this test's own port.
    let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = own.local_addr().unwrap().port();
    for url in [
        "mysql://app:hunter2@127.0.0.1:PORT/shop",
        "host=127.0.0.1 port=PORT password=hunter2",
        "postgres://app:hunter2/x@127.0.0.1:PORT/shop",
        "postgres://127.0.0.1:PORT/hunter2@127.0.0.1/shop",
        "postgres://127.0.0.1:PORT?hunter2@127.0.0.1/shop",
        "postgres://127.0.0.1:PORT#hunter2@127.0.0.1/shop",
        "postgres://app@127.0.0.1:PORT/shop?pasword=hunter2",
        "postgres://app:hunter2@127.0.0.1:PORT/shop?sslmode=always",
        "postgres://app:hunter2%ff@127.0.0.1:PORT/shop",
    ] {
        let error = connect(url.replace("PORT", &port.to_string()))
            .await
            .unwrap_err();
        assert!(matches!(error, ConnectError::Url(_)), "{url}: {error}");
        assert!(!said(error).contains("hunter2"), "{url}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_refusal_names_its_cause_and_not_the_password() {
    let cluster = Cluster::shared();
    let (url, password) = (cluster.create_database(), cluster.password());
    let proxy = Proxy::to(cluster.port());
    proxy.refuse();
    let port = |port: u16| format!(":{port}/");
    for (url, expected) in [
        (url.replace("@", "x@"), "password authentication failed"),
        (cluster.url("nowhere"), "\"nowhere\" does not exist"),
        (format!("{url}?sslmode=require"), "TLS"),
        (
            url.replace(&port(cluster.port()), &port(proxy.port())),
            "nimbus@127.0.0.1",
        ),
    ] {
        let said = said(connect(url).await.unwrap_err());
        assert!(
            said.contains(expected) && !said.contains(password),
            "{said}"
        );
    }
    let store = connect(format!("{url}?password={password}")).await.unwrap();
    assert!(!format!("{store:?} {}", store.location()).contains(password));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_role_needs_no_more_than_its_own_schema() {
    let cluster = Cluster::shared();
    let url = cluster.create_database();
    let setup = "CREATE ROLE humble LOGIN PASSWORD 'p/a?s#s@%'; CREATE TABLE messages (ours int)";
    cluster.sql(&url, setup);
    let owner = format!("nimbus:{}", cluster.password());
    let humble = url.replace(&owner, "humble:p%2Fa%3Fs%23s%40%25");
    let error = connect(&humble).await.unwrap_err().to_string();
    assert!(error.contains("permission denied"), "{error}");

    cluster.sql(&url, "CREATE SCHEMA nimbus AUTHORIZATION humble");
    assert_eq!(connect(&humble).await.unwrap().counts().await.unwrap(), []);
}
