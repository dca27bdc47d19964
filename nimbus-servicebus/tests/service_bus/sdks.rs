//! Microsoft's own SDKs: that they work on the double, and that Nimbus writes what they write.

use std::path::PathBuf;
use std::process::Command;

use nimbus_core::catalog::MessageEntry;
use nimbus_tests::service_bus::{folder, node, python};
use tempfile::TempDir;

use crate::support::*;

/// A double that also speaks TLS, on which the SDKs' management clients insist.
struct Secure {
    double: Double,
    connection_string: String,
    certificate: PathBuf,
    _folder: TempDir,
}

#[track_caller]
pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

impl Secure {
    fn start() -> Self {
        let (double, folder) = (Double::start(), TempDir::new().unwrap());
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
                         -out certificate.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost \
                         -addext basicConstraints=critical,CA:FALSE";
        output_of(
            Command::new("openssl")
                .args(arguments.split(' '))
                .current_dir(&folder),
        );
        let [certificate, key] = ["certificate.pem", "key.pem"].map(|it| folder.path().join(it));
        double.control(json!(["offerTls", certificate, key]));
        double.set(json!({"conflicts": 0, "throttling": 0}));
        let connection_string = double
            .connection_string()
            .replace(";UseDevelopmentEmulator=true", "");
        Self {
            double,
            connection_string,
            certificate,
            _folder: folder,
        }
    }

    fn broker(&self) -> nimbus_servicebus::ServiceBus {
        // As an editor on Windows would save it.
        let pem = std::fs::read_to_string(&self.certificate).unwrap();
        at(&self.connection_string).ca_certificate(format!("\u{feff}{pem}"))
    }

    /// What was put at a path: each element in order, with its namespace, type and text.
    fn written(&self, path: &str) -> Vec<String> {
        let seen = self.double.seen();
        let mut writes = seen["writes"].as_array().unwrap().iter();
        let write = writes.find(|it| it["path"].as_str().unwrap().eq_ignore_ascii_case(path));
        let xml = write.expect(path)["body"]
            .as_str()
            .unwrap()
            .replace(&self.double.port.to_string(), "PORT");
        let document = roxmltree::Document::parse(&xml).unwrap();
        let content = document
            .descendants()
            .find(|it| it.has_tag_name("content"))
            .unwrap();
        let describe = |node: roxmltree::Node<'_, '_>| {
            let kind = node.attribute(("http://www.w3.org/2001/XMLSchema-instance", "type"));
            let kind = kind.map(|it| it.rsplit(':').next());
            format!(
                "{} {:?} {kind:?} {:?}",
                node.ancestors().count(),
                node.tag_name(),
                node.text()
            )
        };
        content
            .descendants()
            .filter(|it| it.is_element())
            .map(describe)
            .collect()
    }
}

#[tokio::test]
#[ignore = "needs Node.js and openssl"]
async fn the_javascript_sdk_works_on_the_double_and_writes_the_same_xml_and_signatures() {
    let (ours, theirs) = (Secure::start(), Secure::start());
    let book = keyed(MessageEntry::command("Suite", "Book"));
    let ledger = catalog(&[("ledger", &book)]);
    let service = Service::start(ours.broker(), &ledger).await;
    service.send(&book, "over TLS").await.unwrap();
    assert_eq!(service.read("ledger").await.take().await, "over TLS");
    let rules = "nimbus.bus/subscriptions/ledger/rules/";
    let entities = ours.double.entities();
    let mut names = entities
        .as_object()
        .unwrap()
        .keys()
        .filter_map(|it| it.strip_prefix(rules));
    let rule = names.find(|it| it.starts_with("Suite-Book")).unwrap();

    let mut sdk = node();
    sdk.arg(folder().join("sdk.js"))
        .args([&theirs.connection_string, rule]);
    assert_eq!(
        output_of(sdk.env("NODE_EXTRA_CA_CERTS", &theirs.certificate)),
        "done\n"
    );
    for path in [
        "ledger",
        "nimbus.bus",
        "nimbus.bus/subscriptions/ledger",
        &format!("{rules}{rule}"),
    ] {
        assert_eq!(ours.written(path), theirs.written(path), "{path}");
    }
    let plan = printed(theirs.broker().provision(&ledger).plan().await);
    assert_mentions(&plan, &["+ claim", "4 changes to make."]);

    // The SDK signs for an hour from now, so its clock is set to when Nimbus signed.
    let signature = ours.double.seen()["writes"][0]["authorization"].take();
    let script = r#"const [ours, resource, sharedAccessKey] = process.argv.slice(1);
        Date.now = () => (/se=(\d+)/.exec(ours)[1] - 3600) * 1000;
        require("@azure/core-amqp").createSasTokenProvider({ sharedAccessKeyName: "RootManageSharedAccessKey", sharedAccessKey })
            .getToken(resource).then(({ token }) => process.stdout.write(token));"#;
    let resource = format!("sb://localhost:{}/", ours.double.port);
    assert_eq!(
        signature,
        output_of(node().args(["-e", script, signature.as_str().unwrap(), &resource, KEY]))
    );

    let impostor =
        at(&ours.connection_string).ca_certificate(std::fs::read(&theirs.certificate).unwrap());
    assert_mentions(&Service::refusal(impostor, &ledger).await, &["certificate"]);
}

#[tokio::test]
#[ignore = "needs Node.js, Python and openssl"]
async fn the_python_sdk_works_on_the_double_and_its_subscriptions_are_found() {
    let secure = Secure::start();
    let billing = catalog(&[("billing", &charge())]);
    apply(&secure.double, &billing).await;
    let mut sdk = python();
    sdk.arg(folder().join("sdk.py"))
        .arg(&secure.connection_string)
        .arg(&secure.certificate);
    output_of(sdk.arg(secure.double.connection_string()));

    assert_mentions(
        &apply(&secure.double, &billing).await,
        &[
            "conflict[foreign-consumer]",
            "the subscription `tap`",
            "unchecked[foreign-rule]: the rule `red`",
        ],
    );
    assert_mentions(
        &Service::refusal(secure.broker(), &billing).await,
        &["`tap`"],
    );
}
