//! Without `hosts!`, only the process can tell that its `.host::<..>()` has left an endpoint out.

use std::sync::Arc;

use nimbus_tests::log::Log;

use crate::declarations::Rates;
use crate::support::*;
use crate::system::*;

#[tokio::test]
async fn an_endpoint_beside_a_hosted_one_is_warned_of() {
    const WARNING: &str = "nobody reads its queue";
    let (log, _listening) = Log::listen();
    let builder = || {
        Script::failing(|_| false)
            .unhosted()
            .state::<Arc<dyn Rates>>(Arc::new(1))
    };
    builder().start().await.unwrap();
    assert_eq!(log.lines_with(WARNING), [""; 0]);
    builder().host::<Worker>().start().await.unwrap();
    let warnings = log.lines_with(WARNING);
    assert!(!warnings.is_empty());
    assert!(warnings.iter().all(|line| !line.contains("`worker`")));
}
