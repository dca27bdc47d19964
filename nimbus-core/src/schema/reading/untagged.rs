//! Reads untagged variants. Their names are not written: the first one that fits is taken.

use super::{Cause, Reading};
use crate::schema::path::Path;
use crate::schema::{Enum, Mode, Type};

#[derive(Clone, Copy)]
struct Untagged<'a> {
    name: &'a str,
    data: &'a Type,
}

fn untagged(choice: &Enum, mode: Mode) -> Vec<Untagged<'_>> {
    let variants = choice.variants_in(mode).filter(|variant| variant.untagged);
    variants
        .filter_map(|variant| {
            Some(Untagged {
                name: &variant.name,
                data: variant.data.as_ref()?,
            })
        })
        .collect()
}

impl<'a> Reading<'a> {
    pub(super) fn untagged_variants(&mut self, written: &'a Enum, read: &'a Enum, path: &Path) {
        let (sources, targets) = (untagged(written, Mode::Written), untagged(read, Mode::Read));
        for (position, source) in sources.iter().enumerate() {
            let fits = |target: &&Untagged<'a>| self.may_accept(source.data, target.data);
            let namesake = targets.iter().position(|target| target.name == source.name);
            let Some(index) = namesake.or_else(|| {
                let is_spare =
                    |target: &Untagged<'_>| sources.iter().all(|own| own.name != target.name);
                targets
                    .iter()
                    .position(|target| is_spare(target) && fits(&target))
            }) else {
                let misread = targets.iter().any(|target| fits(&target));
                self.note(
                    path,
                    Cause::UnknownVariant {
                        name: source.name.to_owned(),
                        misread,
                    },
                );
                continue;
            };

            // An earlier variant that may fit does no new harm if the writer's own reader has it too.
            let in_writer = |target: &Untagged<'_>| {
                let target = self.reader.fingerprint(target.data);
                sources[..position]
                    .iter()
                    .any(|own| self.writer.fingerprint(own.data) == target)
            };
            let shadowed = !targets[..index].iter().filter(fits).all(in_writer);
            let path = path.variant(self.name(source.name, targets[index].name));
            if shadowed {
                self.note(
                    &path,
                    Cause::NotUnderstood("may be taken for an earlier untagged variant"),
                );
            }
            self.compare(source.data, targets[index].data, &path);
        }
    }

    /// Reads an untagged enum as a type that is not one.
    pub(super) fn each_variant_as(&mut self, written: &'a Enum, read: &'a Type, path: &Path) {
        for source in untagged(written, Mode::Written) {
            self.compare(source.data, read, &path.variant(source.name));
        }
    }

    /// The data of the first untagged variant that may fit a value of `written`.
    pub(super) fn first_to_accept(&self, written: &'a Type, read: &'a Enum) -> Option<&'a Type> {
        let mut targets = untagged(read, Mode::Read)
            .into_iter()
            .map(|target| target.data);
        targets.find(|target| self.may_accept(written, target))
    }
}
