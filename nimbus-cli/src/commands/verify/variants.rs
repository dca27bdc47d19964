//! Checks enums, in each of serde's taggings.

use nimbus_core::__tooling::schema::{Enum, Mode, Tagging, Variant};

use super::body::{Checker, Finding, answering};
use super::json::{self, Member, under};

impl Checker<'_> {
    pub(super) fn variant(&mut self, choice: &Enum, json: &str, path: &str) {
        if untagged(choice).next().is_none() {
            return self.tagged(choice, json, path);
        }
        let key = (
            std::ptr::from_ref(choice).addr(),
            format!("{path} {}", json.as_ptr().addr()),
        );
        if let Some(known) = self.choices.get(&key) {
            return self.findings.extend_from_slice(known);
        }
        // Should a variant lead straight back here, it does not fit.
        let endless =
            self.trial(|checker| checker.error(path, "the contract's type contains itself"));
        self.choices.insert(key.clone(), endless);

        let mut trials = Vec::new();
        if choice.tagging != Tagging::Untagged {
            trials.push(self.trial(|checker| checker.tagged(choice, json, path)));
        }
        for data in untagged(choice).filter_map(|variant| variant.data.as_ref()) {
            trials.push(self.trial(|checker| checker.value(data, json, path)));
        }
        let fitting = trials
            .into_iter()
            .find(|trial| !trial.iter().any(Finding::is_error));
        let findings = fitting
            .unwrap_or_else(|| self.trial(|checker| checker.expected(&one_of(choice), json, path)));
        self.findings.extend_from_slice(&findings);
        self.choices.insert(key, findings);
    }

    fn tagged(&mut self, choice: &Enum, json: &str, path: &str) {
        let has_numbers = choice
            .variants
            .iter()
            .any(|variant| variant.number.is_some());
        match (&choice.tagging, json::members(json)) {
            (Tagging::Tag(tag), Some(mut members)) => {
                self.take_by_tag(choice, tag, &mut members, path);
                self.ignored(&members, path);
            }
            (Tagging::Tag(_), None) => self.expected("an object", json, path),
            (_, Some(members)) if !has_numbers => match &members[..] {
                [member] => self.keyed(choice, member, path),
                _ => self.error(path, format!("expected one key, {}", one_of(choice))),
            },
            _ => match self.named(choice, json, path) {
                Some(variant) if variant.data.is_some() => {
                    let name = &variant.name;
                    self.expected(&format!("an object with the data of `{name}`"), json, path);
                }
                _ => {}
            },
        }
    }

    /// An enum whose keys share their object with a struct's.
    pub(super) fn take_variant(&mut self, choice: &Enum, members: &mut Vec<Member>, path: &str) {
        let mut left = members.clone();
        let mut findings = self.trial(|checker| match &choice.tagging {
            Tagging::Tag(tag) => checker.take_by_tag(choice, tag, &mut left, path),
            _ => match left
                .iter()
                .position(|(key, _)| by_name(choice, key).is_some())
            {
                Some(position) => checker.keyed(choice, &left.remove(position), path),
                None => checker.error(path, format!("expected the keys of {}", one_of(choice))),
            },
        });
        for data in untagged(choice).filter_map(|variant| variant.data.as_ref()) {
            if findings.iter().any(Finding::is_error) {
                let mut other_left = members.clone();
                let other = self.trial(|checker| checker.take(data, &mut other_left, path));
                if !other.iter().any(Finding::is_error) {
                    (findings, left) = (other, other_left);
                }
            }
        }
        self.findings.extend(findings);
        *members = left;
    }

    fn take_by_tag(&mut self, choice: &Enum, tag: &str, members: &mut Vec<Member>, path: &str) {
        let found = answering(members.iter(), |(key, _)| std::iter::once(key), tag);
        let Some((key, name)) = found.first().map(|&member| member.clone()) else {
            let reason = format!(
                "this required field is missing; expected {}",
                one_of(choice)
            );
            self.error(&under(path, tag), reason);
            return members.clear();
        };
        let at = under(path, &key);
        if members.extract_if(.., |(other, _)| *other == key).count() > 1 {
            self.error(&at, "this key appears twice");
        }
        match self.named(choice, name, &at) {
            Some(Variant {
                data: Some(data), ..
            }) => self.take(data, members, path),
            Some(variant) if !variant.other => {}
            // Nothing can be said of the fields of an unknown variant.
            _ => members.clear(),
        }
    }

    /// `{"Variant": data}`.
    fn keyed(&mut self, choice: &Enum, (key, value): &Member, path: &str) {
        let at = under(path, key);
        match self.named(choice, &json::quoted(key), &at) {
            Some(Variant {
                data: Some(data), ..
            }) => self.value(data, value, &at),
            Some(_) if *value != "null" => self.expected("null", value, &at),
            _ => {}
        }
    }

    /// The variant that a name or a number stands for.
    fn named<'e>(&mut self, choice: &'e Enum, json: &str, path: &str) -> Option<&'e Variant> {
        let name = json::string(json);
        let has_numbers = tagged(choice).any(|variant| variant.number.is_some());
        let number = name.as_deref().unwrap_or(json).parse::<i128>().ok();
        let number = number.filter(|_| has_numbers);
        let by_number = || {
            let number = number?;
            tagged(choice)
                .find(|each| each.number.as_ref().and_then(|own| own.as_i128()) == Some(number))
        };
        let known = name.as_ref().and_then(|name| by_name(choice, name));
        if let Some(variant) = known.or_else(by_number) {
            return Some(variant);
        }
        let other = tagged(choice).find(|variant| variant.other);
        let is_whole = |number| (i128::from(i64::MIN)..=u64::MAX.into()).contains(&number);
        let other = other.filter(|_| name.is_some() || number.is_some_and(is_whole));
        match other {
            Some(Variant { name, .. }) => {
                let reason = format!(
                    "{} is not defined, so it is read as `{name}`",
                    json::shown(json)
                );
                self.warning(path, reason);
            }
            None => self.expected(&one_of(choice), json, path),
        }
        other
    }
}

fn tagged(choice: &Enum) -> impl Iterator<Item = &Variant> + Clone {
    choice
        .variants_in(Mode::Read)
        .filter(|variant| !variant.untagged)
}

fn untagged(choice: &Enum) -> impl Iterator<Item = &Variant> {
    choice
        .variants_in(Mode::Read)
        .filter(|variant| variant.untagged)
}

fn by_name<'e>(choice: &'e Enum, name: &str) -> Option<&'e Variant> {
    let names = |variant: &'e Variant| std::iter::once(&variant.name).chain(&variant.aliases);
    match answering(tagged(choice), names, name)[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn one_of(choice: &Enum) -> String {
    let names = choice
        .variants_in(Mode::Read)
        .map(|variant| match &variant.number {
            Some(number) if choice.tagging == Tagging::Numbers => {
                format!("{number} ({})", variant.name)
            }
            _ if variant.untagged => format!("the variant {}", variant.name),
            _ => json::quoted(&variant.name),
        });
    names.collect::<Vec<_>>().join(" or ")
}
