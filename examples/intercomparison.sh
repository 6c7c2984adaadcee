#!/bin/bash
# Compares the warming of several climate models, over the globe, over California and as a map.
#
#   ncrun intercomparison.sh OUTPUT_DIRECTORY [INPUT_DIRECTORY]
#
# The inputs are monthly tas, each model on its own grid and calendar, in files named as CMIP names
# them: tas_Amon_MODEL_*.nc, one run of each model, whole in every year from FIRST to LAST. Without
# an input directory, synthetic.sh writes made-up ones. ROWS sets the size of the common grid.
#
# It is an ordinary script in NCO's flags, and also runs under bash with NCO.
set -eu

output=${1:?usage: intercomparison.sh OUTPUT_DIRECTORY [INPUT_DIRECTORY]}
input=${2:-$output/synthetic}
first=${FIRST:-2000}
last=${LAST:-2099}
records_per_year=${RECORDS_PER_YEAR:-12}
rows=${ROWS:-90}
window=20 # the years at each end of the century that are compared
years=$((last - first + 1))
declare -A box=([global]="" [california]="-d lat,32.0,42.0 -d lon,235.0,246.0")
declare -A place=([global]=Global [california]=California)

if [ $# -lt 2 ]; then
    bash "$(dirname "$0")/synthetic.sh" "$input"
fi
work=$output/work
mkdir -p "$work" "$output/global" "$output/california" "$output/maps"

models=()
for file in "$input"/tas_Amon_*.nc; do
    if [ ! -f "$file" ]; then
        echo "no tas_Amon_MODEL_*.nc in $input" >&2
        exit 1
    fi
    model=$(basename "$file")
    model=${model#tas_Amon_}
    model=${model%%_*}
    if [[ " ${models[*]} " != *" $model "* ]]; then
        models+=("$model")
    fi
done

# Each model's annual means on the common grid, as departures from its own first years. Months count equally.
for model in "${models[@]}"; do
    ncra -O -v tas --mro -d "time,$first-01-01 00:00:00,$last-12-30 23:59:59,$records_per_year,$records_per_year" \
        "$input/tas_Amon_${model}_"*.nc "$work/annual.nc"
    ncremap --vrb=0 --no_stdin -G "latlon=$rows,$((2 * rows))#lat_typ=uni#lon_typ=grn_wst" \
        -R "--rgr lat_nm_out=lat --rgr lon_nm_out=lon --rgr lat_dmn_nm=lat --rgr lon_dmn_nm=lon" \
        "$work/annual.nc" "$work/common.nc"
    ncwa -O -C -v tas,lat,lon -a time -d "time,0,$((window - 1))" "$work/common.nc" "$work/early.nc"
    ncwa -O -C -v tas,lat,lon -a time -d "time,$((years - window))," "$work/common.nc" "$work/late.nc"
    ncbo -O --op_typ=sbt "$work/late.nc" "$work/early.nc" "$output/maps/$model.nc"
    for region in global california; do
        # shellcheck disable=SC2086
        ncwa -O -v tas -a lat,lon -w gw ${box[$region]} "$work/common.nc" "$work/mean.nc"
        # Calendars differ, so all models get one axis: the year.
        ncks -O -C -v tas "$work/mean.nc" "$work/mean.nc"
        ncatted -a coordinates,tas,d,, -a cell_measures,tas,d,, "$work/mean.nc"
        ncrename -d time,year "$work/mean.nc"
        ncap2 -O -s "year=array($first,1,\$year)" "$work/mean.nc" "$work/mean.nc"
        ncwa -O -a year -d "year,0,$((window - 1))" "$work/mean.nc" "$work/baseline.nc"
        ncbo -O --op_typ=sbt "$work/mean.nc" "$work/baseline.nc" "$output/$region/$model.nc"
        ncatted -a "long_name,tas,o,c,${place[$region]} temperature anomaly" "$output/$region/$model.nc"
    done
done

# The mean and the standard deviation of one period of a series, as NAME_mean and NAME_sd.
describe() {
    local series=$1 name=$2 from=$3 into=$4
    ncks -O -C -v tas -d "year,$from,$((from + window - 1))" "$series" "$work/period.nc"
    ncwa -O -a year "$work/period.nc" "$work/centre.nc"
    ncbo -O --op_typ=sbt "$work/period.nc" "$work/centre.nc" "$work/period.nc"
    ncwa -O -y rmssdn -a year "$work/period.nc" "$work/scatter.nc"
    ncrename -v "tas,${name}_mean" "$work/centre.nc"
    ncrename -v "tas,${name}_sd" "$work/scatter.nc"
    ncks -A "$work/centre.nc" "$into"
    ncks -A "$work/scatter.nc" "$into"
}

echo "${#models[@]} models, $((last - window + 1))-$last against $first-$((first + window - 1))"
for region in global california; do
    members=()
    for model in "${models[@]}"; do
        members+=("$output/$region/$model.nc")
    done
    mean=$output/${region}_mean.nc
    nces -O "${members[@]}" "$mean"

    # The spread is the standard deviation across models.
    for model in "${models[@]}"; do
        ncbo -O --op_typ=sbt "$output/$region/$model.nc" "$mean" "$work/deviation_$model.nc"
    done
    nces -O -y rmssdn "$work"/deviation_*.nc "$output/${region}_spread.nc"

    # Welch's t for the ensemble mean, late against early. It takes the years as independent, which
    # years along a trend are not, so it overstates the significance.
    test=$output/${region}_ttest.nc
    rm -f "$test"
    describe "$mean" early 0 "$test"
    describe "$mean" late $((years - window)) "$test"
    ncap2 -O -s "warming=late_mean-early_mean; t=warming/sqrt((early_sd^2+late_sd^2)/$window)" "$test" "$test"
    ncatted -a "long_name,t,o,c,Welch's t" -a units,t,o,c,1 "$test"

    warming=$(ncks -H -C -s '%.2f' -v warming "$test")
    t=$(ncks -H -C -s '%.1f' -v t "$test")
    printf '%-10s  warming %s K, t = %s\n' "${place[$region]}" "$warming" "$t"

    # NCO has no ncplot.
    if [ "${PLOTS:-yes}" = yes ] && command -v ncplot >/dev/null; then
        ncplot -O -v tas "${members[@]}" "$mean" "$output/$region.png"
    fi
done

maps=()
for model in "${models[@]}"; do
    maps+=("$output/maps/$model.nc")
done
nces -O "${maps[@]}" "$output/warming.nc"
if [ "${PLOTS:-yes}" = yes ] && command -v ncplot >/dev/null; then
    ncplot -O -v tas --title "Mean warming of the models" "$output/warming.nc" "$output/warming.png"
fi

rm -r "$work"
