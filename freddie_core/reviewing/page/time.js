// Times are seconds since 1970, and always shown in UTC.
export const DAY = 86400;

export const stamp = seconds => new Date(Math.round(1000 * seconds)).toISOString().slice(0, 23).replace("T", " ").replace(/\.000$/, "");
export const clock = seconds => stamp(seconds).slice(11);
export const date = seconds => stamp(seconds).slice(0, 10);

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 2 * 3600) return `${(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min`;
  return seconds < 2 * DAY ? `${(seconds / 3600).toFixed(1)} h` : `${(seconds / DAY).toFixed(1)} days`;
}

const DATE = String.raw`(?<year>\d{4})(?:[-/](?<month>\d\d?)[-/](?<day>\d\d?)|[-/: ](?<dayOfYear>\d{3}))`;
const TIME_OF_DAY = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d*)?))?`;
const ZONE = String.raw`(?:Z|UTC?)?(?:(?<sign>[+-])(?<zoneHour>\d\d):?(?<zoneMinute>\d\d)?)?`;
const TYPED = new RegExp(`^(?:${DATE}(?![0-9]))?[T/: ]*(?:${TIME_OF_DAY} ?${ZONE})?$`, "i");

// A time without a date is on the day that brings it nearest to `near`. Gives null for what is no time.
export function parseTime(text, near) {
  const { year, month, day, dayOfYear, hour, minute = 0, second = 0, sign = "+", zoneHour = 0, zoneMinute = 0 } = TYPED.exec(text.trim())?.groups ?? {};
  if ((!year && !hour) || hour > 23 || minute > 59 || second >= 60 || zoneHour > 14 || zoneMinute > 59) return null;
  const ofDay = 3600 * (hour ?? 0) + 60 * minute + Math.round(second) - Number(`${sign}1`) * (3600 * zoneHour + 60 * zoneMinute);
  if (!year) return ofDay + DAY * Math.round((near - ofDay) / DAY);
  const midnight = new Date(dayOfYear ? Date.UTC(year, 0, dayOfYear) : Date.UTC(year, month - 1, day));
  const exists = midnight.getUTCFullYear() === Number(year) && (dayOfYear || midnight.getUTCMonth() === month - 1);
  return exists ? midnight / 1000 + ofDay : null;
}

export const ROUND_STEPS = [
  1, 2, 5, 10, 15, 30, ...[1, 2, 5, 10, 15, 30].map(n => 60 * n), ...[1, 2, 3, 6, 12].map(n => 3600 * n),
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500].map(n => DAY * n),
];
export const AXIS_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, ...ROUND_STEPS];

export function axisLabel(seconds, step) {
  if (seconds % DAY === 0) return date(seconds);
  return step < 60 ? clock(seconds) : clock(seconds).slice(0, 5);
}
