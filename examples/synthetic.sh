#!/bin/bash
# Writes SYNTHETIC monthly temperatures, 1999 to 2100, for 16 made-up models on different grids and
# calendars. They follow a formula and say nothing about the climate.
#
#   synthetic.sh DIRECTORY [COARSENING]
#
# The full set takes 1.3 GB. A coarsening of 4 has a quarter of the rows and of the columns.
# MODELS=4 makes only four.
set -eu

directory=${1:?usage: synthetic.sh DIRECTORY [COARSENING]}
coarsening=${2:-1}

rows=(96 80 128 90 96 112 80 144)
columns=(144 128 192 144 192 160 144 192)
calendars=(365_day 360_day standard proleptic_gregorian julian 366_day)
year_lengths=(365.0 360.0 365.2425 365.2425 365.25 366.0)

mkdir -p "$directory"
for n in $(seq "${MODELS:-16}"); do
    grid=$((n % ${#rows[@]}))
    calendar=$((n % ${#calendars[@]}))
    ny=$((rows[grid] / coarsening))
    nx=$((columns[grid] / coarsening))
    # Some run from north to south, and some begin at the date line.
    northward=$((n % 3 == 2 ? -1 : 1))
    west=$((n % 2 == 1 ? -180 : 0))
    ncap2 -O -h -v -s "
        defdim(\"time\", 1224, 0); defdim(\"lat\", $ny); defdim(\"lon\", $nx);
        *month = array(0.5, 1.0, \$time);
        time = month * ${year_lengths[calendar]} / 12;
        time@units = \"days since 1999-01-01\"; time@calendar = \"${calendars[calendar]}\";
        lat = $northward * array(-90.0 + 90.0 / $ny, 180.0 / $ny, \$lat);
        lat@units = \"degrees_north\";
        lon = array($west.0, 360.0 / $nx, \$lon);
        lon@units = \"degrees_east\";

        *north = sin(lat * 0.0174533);
        *normal = float(300 + 0.1 * $n - 45 * north * north);
        *amplification = float(0.8 + 0.6 * north * north);
        *hemisphere = float(north);
        *wave = float(sin(lon * 0.0174533 * 3 + $n));
        *warming = float((2.0 + 0.15 * $n) * month / 1200 + 0.2 * sin(month / (5.0 + 0.4 * $n) + $n));
        *season = float(-12 * cos(month * 0.5235988));
        *weather = float(1.5 * sin(month * month * 0.37 + $n));
        tas[time, lat, lon] = normal + warming * amplification + season * hemisphere + weather * wave;
        tas@units = \"K\"; tas@long_name = \"Synthetic air temperature\";
        global@title = \"SYNTHETIC data from a formula: not the output of any climate model\";
    " "$directory/tas_Amon_synthetic$(printf %02d "$n")_199901-210012.nc"
done
