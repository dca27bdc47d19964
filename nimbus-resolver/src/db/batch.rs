//! Statements that write many rows at once.

use super::Value;

/// The most that one round trip carries, unless that is a single row.
const TRIP_ROWS: usize = 4096;
const TRIP_BYTES: usize = 16 << 20;

/// A statement, and the rows that it reads as the table `batch`.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) columns: &'a str,
    pub(crate) rows: &'a [Vec<Value>],
    pub(crate) statement: &'a str,
}

/// Packs batches into round trips, cutting those that do not fit and leaving out empty ones.
pub(super) fn trips<'a>(batches: &[Batch<'a>]) -> Vec<Vec<Batch<'a>>> {
    let (mut trips, mut trip) = (Vec::new(), Vec::new());
    let (mut count, mut bytes) = (0, 0);
    for batch in batches {
        let mut rest = batch.rows;
        while !rest.is_empty() {
            let fitting = rest.iter().take_while(|row| {
                count += 1;
                bytes += row.iter().map(Value::size).sum::<usize>();
                count == 1 || (count <= TRIP_ROWS && bytes <= TRIP_BYTES)
            });
            let rows;
            (rows, rest) = rest.split_at(fitting.count());
            trip.extend((!rows.is_empty()).then_some(Batch { rows, ..*batch }));
            if !rest.is_empty() {
                trips.push(std::mem::take(&mut trip));
                (count, bytes) = (0, 0);
            }
        }
    }
    trips.extend((!trip.is_empty()).then_some(trip));
    trips
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::values;

    /// How many rows each part of each trip has, for batches of so many rows of such a size.
    fn packed(batches: &[(usize, usize)]) -> Vec<Vec<usize>> {
        let rows = |&(count, size): &(usize, usize)| vec![values![Some(vec![0u8; size])]; count];
        let rows = Vec::from_iter(batches.iter().map(rows));
        let batches = Vec::from_iter(rows.iter().map(|rows| Batch {
            columns: "",
            rows,
            statement: "",
        }));
        let lengths = |trip: Vec<Batch>| trip.iter().map(|part| part.rows.len()).collect();
        trips(&batches).into_iter().map(lengths).collect()
    }

    #[test]
    fn small_batches_share_a_trip_and_empty_ones_need_none() {
        assert_eq!(packed(&[(2, 9), (0, 9), (1, 9)]), [[2, 1]]);
        assert!(packed(&[(0, 9)]).is_empty());
    }

    #[test]
    fn what_does_not_fit_goes_on_in_the_next_trip() {
        let many = packed(&[(1, 9), (TRIP_ROWS, 9), (3, 9)]);
        assert_eq!(many, [[1, TRIP_ROWS - 1], [1, 3]]);
        let large = packed(&[(1, 9), (2, TRIP_BYTES + 1), (1, 9)]);
        assert_eq!(large, [[1]; 4]);
    }
}
