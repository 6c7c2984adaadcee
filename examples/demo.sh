#!/bin/bash
# A tour of ncops in a few seconds, on SYNTHETIC data that it writes itself.
#
#   demo.sh DIRECTORY
set -eu

mkdir -p "${1:?usage: demo.sh DIRECTORY}"
cd "$1"

show() {
    printf '\n# %s\n$' "$1"
    shift
    for word; do
        if [[ $word == *" "* ]]; then printf " '%s'" "$word"; else printf ' %s' "$word"; fi
    done
    echo
    "$@"
}

echo "Writing 150 years of synthetic monthly temperatures to tas.nc"
# shellcheck disable=SC2016
ncap2 -O -h -v -s '
    defdim("time", 1800, 0); defdim("lat", 45); defdim("lon", 90);
    *month = array(0.5, 1.0, $time);
    time = month * 30; time@units = "days since 1950-01-01"; time@calendar = "360_day";
    lat = array(-88.0, 4.0, $lat); lat@units = "degrees_north";
    lon = array(0.0, 4.0, $lon); lon@units = "degrees_east";

    *north = float(sin(lat * 0.0174533));
    *wave = float(sin(lon * 0.0349066));
    *warming = float(2 * (month / 1800) ^ 2);
    *season = float(-12 * cos(month * 0.5235988));
    *weather = float(sin(floor(month / 12) ^ 2 * 0.37));
    tas[time, lat, lon] = 300 - 45 * north * north + season * north + warming
        + weather * (0.3f + north * north) * (1 + 0.5f * wave);
    tas@units = "K"; tas@long_name = "Synthetic air temperature";
    global@title = "SYNTHETIC data from a formula: not the output of any climate model";
' tas.nc

show "What would a global mean cost?" ncwa -O --dry-run --area-weights -a lat,lon tas.nc global.nc
show "The area-weighted global mean of each month" ncwa -O --area-weights -a lat,lon tas.nc global.nc
show "Annual means of that" ncra -O --mro -d time,,,12,12 global.nc annual.nc
show "The mean of 1950 to 1999" ncwa -O -a time -d time,1950-01-01,1999-12-30 annual.nc baseline.nc
show "Each year's departure from it" ncbo -O annual.nc baseline.nc anomaly.nc
show "Every thirtieth year's" ncks -H -C -v tas -s '%.2f K\n' -d time,29,,30 anomaly.nc
show "A picture of the series" ncplot -O -v tas anomaly.nc anomaly.png
show "The year in which each cell leaves its old range" nctoe -O -v tas --index mean --plot toe.png tas.nc toe.nc

printf '\nIn %s:\n' "$PWD"
echo "  anomaly.nc, anomaly.png  the global warming of the synthetic data"
echo "  toe.nc, toe.png          its time of emergence, as three maps"
