//! How NUT codes numbers and strings.
//!
//! A number has seven bits in each byte, the highest first. A string is its length and then its bytes.

use std::io::{self, Read};

const DIGIT_BITS: u32 = 7;
const DIGIT_MASK: u8 = 0x7f;
/// It is set in every byte of a number but the last.
const MORE_FOLLOWS: u8 = 0x80;

pub fn invalid(what: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("its NUT stream has {what}"),
    )
}

pub fn read_bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn read_number(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    loop {
        let [byte] = read_bytes(input)?;
        value = value << DIGIT_BITS | u64::from(byte & DIGIT_MASK);
        if byte & MORE_FOLLOWS == 0 {
            return Ok(value);
        }
    }
}

pub fn read_numbers<const N: usize>(input: &mut impl Read) -> io::Result<[u64; N]> {
    let mut values = [0; N];
    for value in &mut values {
        *value = read_number(input)?;
    }
    Ok(values)
}

/// Signed numbers are coded in the order 0, 1, -1, 2, -2 and so on.
pub fn to_signed(coded: u64) -> i64 {
    if coded % 2 == 1 {
        (coded / 2 + 1) as i64
    } else {
        -((coded / 2) as i64)
    }
}

pub fn read_string<'a>(input: &mut &'a [u8]) -> io::Result<&'a [u8]> {
    let length = read_number(input)? as usize;
    input
        .split_off(..length)
        .ok_or_else(|| invalid("a cut-off string"))
}

pub fn put_number(output: &mut Vec<u8>, value: u64) {
    let digit = |place: u32| (value >> (DIGIT_BITS * place)) as u8 & DIGIT_MASK;
    let highest_place = value.max(1).ilog2() / DIGIT_BITS;
    for place in (1..=highest_place).rev() {
        output.push(digit(place) | MORE_FOLLOWS);
    }
    output.push(digit(0));
}

pub fn put_string(output: &mut Vec<u8>, bytes: &[u8]) {
    put_number(output, bytes.len() as u64);
    output.extend_from_slice(bytes);
}
