//! Names of people, in any order, letter case or grammatical case, and in Cyrillic or Latin letters.

use super::terms::fold;

const CYRILLIC: &str = "абвгдежзийклмнопрстуфхцчшщъыьэюя";
const LATIN: &str = "a,b,v,g,d,e,zh,z,i,i,k,l,m,n,o,p,r,s,t,u,f,h,ts,ch,sh,shch,,i,,e,iu,ia";
/// Where the usual ways of writing Russian names in Latin letters differ.
const VARIANTS: [(&str, &str); 9] = [
    ("yo", "e"),
    ("y", "i"),
    ("j", "i"),
    ("kh", "h"),
    ("x", "ks"),
    ("w", "v"),
    ("tch", "ch"),
    ("ie", "e"),
    ("ii", "i"),
];
/// The endings of Russian names in all cases, spelled as [`spell`] leaves them.
const ENDINGS: [&str; 17] =
    ["", "a", "u", "e", "i", "om", "em", "im", "oi", "ei", "ia", "iu", "aia", "uiu", "ogo", "omu", "ih"];

/// The words of a name, in one Latin spelling.
pub fn spell(name: &str) -> Vec<String> {
    let latin = |letter: char| match CYRILLIC.chars().position(|known| known == letter) {
        Some(at) => LATIN.split(',').nth(at).unwrap_or_default().to_owned(),
        None => letter.to_string(),
    };
    let name: String = name.split_whitespace().map(fold).collect::<Vec<_>>().join(" ").chars().map(latin).collect();
    let name = VARIANTS.iter().fold(name, |name, (variant, usual)| name.replace(variant, usual));
    name.split(|sign: char| !sign.is_alphabetic()).filter(|word| word.len() > 1).map(String::from).collect()
}

fn are_forms_of_one_name(a: &str, b: &str) -> bool {
    let mut stems = ENDINGS.iter().filter_map(|ending| a.strip_suffix(ending)).filter(|stem| stem.len() > 2);
    a == b || stems.any(|stem| b.strip_prefix(stem).is_some_and(|ending| ENDINGS.contains(&ending)))
}

/// Whether every part of the name `wanted` is among `words`. Both are as [`spell`] gives them.
pub fn holds(words: &[String], wanted: &[String]) -> bool {
    wanted.iter().all(|part| words.iter().any(|word| are_forms_of_one_name(part, word)))
}
