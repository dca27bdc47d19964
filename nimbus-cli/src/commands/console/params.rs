//! Query strings and forms.

use axum::body::{Body, to_bytes};

use super::problem::Problem;

/// Room for the largest envelope that a bus takes by default, with each byte escaped.
const MAX_FORM_BYTES: usize = 4 << 20;

/// Names and values, in order. One with an empty value counts as absent, as a blank field does.
#[derive(Clone, Debug, Default)]
pub(super) struct Params(Vec<(String, String)>);

impl Params {
    pub(super) fn parse(encoded: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(encoded).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    /// The fields of a form, and those that are encoded in its field `request`.
    pub(super) async fn read(form: Body) -> Result<Self, Problem> {
        match to_bytes(form, MAX_FORM_BYTES).await {
            Ok(bytes) => {
                let form = Self::parse(&bytes);
                let request = Self::parse(form.get("request").unwrap_or_default().as_bytes());
                Ok(Self([form.without("request").0, request.0].concat()))
            }
            Err(error) => Err(Problem::BadRequest(format!("the form: {error}"))),
        }
    }

    pub(super) fn of(name: &str, value: impl ToString) -> Self {
        Self::default().with(name, value)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        (self.pairs()).filter_map(move |(key, value)| (key == name).then_some(value))
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    pub(super) fn with(&self, name: &str, value: impl ToString) -> Self {
        self.without(name).and(name, value)
    }

    /// With one more value for the name.
    pub(super) fn and(&self, name: &str, value: impl ToString) -> Self {
        let mut params = self.clone();
        params.0.push((name.to_owned(), value.to_string()));
        params
    }

    pub(super) fn without(&self, name: &str) -> Self {
        self.keeping(|key| key != name)
    }

    pub(super) fn keeping(&self, keep: impl Fn(&str) -> bool) -> Self {
        let kept = self.0.iter().filter(|(key, _)| keep(key));
        Self(kept.cloned().collect())
    }

    /// `path` with these as its query.
    pub(super) fn url(&self, path: &str) -> String {
        if self.0.is_empty() {
            return path.to_owned();
        }
        format!("{path}?{}", self.encoded())
    }

    pub(super) fn encoded(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(&self.0).finish()
    }

    /// The page to return to. Anything that could lead off the console is the overview.
    pub(super) fn back(&self) -> &str {
        let is_ours = |url: &&str| {
            let plain = url.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
            plain && url.starts_with('/') && !url.starts_with("//")
        };
        self.get("back").filter(is_ours).unwrap_or("/")
    }
}
