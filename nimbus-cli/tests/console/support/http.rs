//! Just enough HTTP, with every header under the test's control, and just enough HTML.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

pub(crate) struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub bytes: Vec<u8>,
}

/// `request` is a method and a URL.
pub(crate) fn send(address: &str, request: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(180)))
        .unwrap();
    let mut head = format!("{request} HTTP/1.1\r\nContent-Length: {}\r\n", body.len());
    let host = headers
        .iter()
        .all(|(name, _)| *name != "Host")
        .then_some(("Host", address));
    for (name, value) in headers.iter().chain(&host) {
        head += &format!("{name}: {value}\r\n");
    }
    stream
        .write_all(format!("{head}\r\n{body}").as_bytes())
        .unwrap();

    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map(Result::unwrap);
    let status = lines.next().unwrap()[9..12].parse().unwrap();
    let headers = lines.map_while(|line| {
        let (name, value) = line.split_once(':')?;
        Some((name.to_lowercase(), value.trim().to_owned()))
    });
    let mut reply = Reply {
        status,
        headers: headers.collect(),
        bytes: Vec::new(),
    };
    reply.bytes = vec![0; reply.header("content-length").parse().unwrap()];
    reader.read_exact(&mut reply.bytes).unwrap();
    reply
}

impl Reply {
    /// Empty if it is missing.
    pub(crate) fn header(&self, name: &str) -> &str {
        let found = self.headers.iter().find(|(key, _)| key == name);
        found.map_or("", |(_, value)| value)
    }

    pub(crate) fn html(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap()
    }

    /// What a reader sees, with a space for each tag.
    pub(crate) fn text(&self) -> String {
        let pieces = self.html().split('<');
        let pieces = pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
        unescape(&Vec::from_iter(pieces.flat_map(str::split_whitespace)).join(" "))
    }

    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Asserts that it has these texts, in this order.
    #[track_caller]
    pub(crate) fn says(self, parts: &[&str]) -> Self {
        let text = self.text();
        let mut rest = &*text;
        for part in parts {
            let Some((_, after)) = rest.split_once(part) else {
                panic!("{part:?} is missing or out of order in: {text}");
            };
            rest = after;
        }
        self
    }

    #[track_caller]
    pub(crate) fn lacks(self, part: &str) -> Self {
        assert!(
            !self.text().contains(part),
            "{part:?} is in: {}",
            self.text()
        );
        self
    }

    /// The value of `attribute` in each tag that holds `mark`.
    pub(crate) fn values(&self, mark: &str, attribute: &str) -> Vec<String> {
        let tags = self.html().split('<').filter(|tag| tag.contains(mark));
        tags.filter_map(|tag| value(tag, attribute)).collect()
    }

    /// Where the first link with this text leads.
    #[track_caller]
    pub(crate) fn link(&self, text: &str) -> String {
        self.values(&format!(">{text}"), "href")
            .into_iter()
            .next()
            .expect(text)
    }

    /// What pressing the button of the first form that posts to `action` sends.
    #[track_caller]
    pub(crate) fn form(&self, action: &str) -> String {
        let (_, form) = self
            .html()
            .split_once(&format!("action=\"{action}\""))
            .expect(action);
        let tags = form.split_once("</form>").unwrap().0.split('<');
        let fields = tags.filter_map(|tag| value(tag, "name").zip(value(tag, "value")));
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish()
    }
}

fn value(tag: &str, attribute: &str) -> Option<String> {
    let (_, rest) = tag.split_once(&format!(" {attribute}=\""))?;
    Some(unescape(rest.split_once('"')?.0))
}

fn unescape(html: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    (entities.iter()).fold(html.to_owned(), |text, (entity, plain)| {
        text.replace(entity, plain)
    })
}
