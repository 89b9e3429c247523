//! The time zone of a place, by the names in the time zone database.

use jiff::tz::{self, TimeZone};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::prose;

/// Places that the database has under another name. Russian ones stand as they do after "в".
const OTHER_NAMES: [(&str, &str); 22] = [
    ("moscow", "москве петербурге санкт_петербурге питере казани st_petersburg saint_petersburg"),
    ("kaliningrad", "калининграде"),
    ("samara", "самаре"),
    ("yekaterinburg", "екатеринбурге"),
    ("omsk", "омске"),
    ("novosibirsk", "новосибирске"),
    ("krasnoyarsk", "красноярске"),
    ("irkutsk", "иркутске"),
    ("vladivostok", "владивостоке хабаровске"),
    ("minsk", "минске"),
    ("kyiv", "киеве"),
    ("almaty", "алматы астане astana"),
    ("tbilisi", "тбилиси"),
    ("yerevan", "ереване"),
    ("london", "лондоне uk england"),
    ("paris", "париже france"),
    ("berlin", "берлине germany munich"),
    ("tokyo", "токио"),
    ("shanghai", "пекине beijing china"),
    ("kolkata", "дели delhi new_delhi mumbai bangalore india"),
    ("new_york", "нью_йорке nyc new_york_city boston"),
    ("los_angeles", "лос_анджелесе san_francisco seattle california"),
];

pub(super) fn named(words: &[String]) -> Option<TimeZone> {
    let name = words.join("_");
    let name = OTHER_NAMES.iter().find(|(_, others)| prose::is_among(others, &name)).map_or(&*name, |(name, _)| name);
    let name: String = name.nfd().filter(|sign| !is_combining_mark(*sign)).collect();
    let is_it = |zone: &str| zone.rsplit('/').next().is_some_and(|place| place.eq_ignore_ascii_case(&name));
    let zones = tz::db().available().filter(|zone| is_it(zone.as_str()));
    tz::db().get(zones.min_by_key(|zone| zone.as_str().len())?.as_str()).ok()
}
