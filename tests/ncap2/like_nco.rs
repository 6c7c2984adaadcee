//! Each kind of script in NCO's manual gives NCO's values, metadata and printed text.

use crate::{sample, statements};

fn agree(kind: &str, flags: &str, scripts: &[&str]) {
    let dir = sample(kind);
    for script in scripts {
        dir.write("script.nco", format!("{script};\n"));
        let command = |output| format!("ncap2 -O -h {flags} -S script.nco in.nc {output}");
        let (theirs, ours) = (dir.peer(&command("theirs.nc")), dir.ok(&command("ours.nc")));
        assert_eq!(ours.stdout, theirs.stdout, "{script}");
        let dump = |file| statements(&dir.dump("-p 7,14", file));
        assert_eq!(dump("ours.nc"), dump("theirs.nc"), "{script}");
    }
}

#[test]
fn operators_and_types() {
    agree(
        "nc4",
        "-v",
        &[
            "a=-2^2; b=2^3^2; c=2^-1; d=!0+1; e=1<2==1; f=7/2; g=-7/2; k=-7.5%2; l=1+2*3>>8; m=1||0&&0",
            "a=1b; b=2s; c=3L; d=4.f; e=5d; f=6ub; g=7us; k=8ul; l=9ll; m=10ull; n=.5e1; o=2e3f",
            "a=1ub+1b; b=1u+1; c=1us+1s; d=1ll*1.f; e=1ull+1ll; f=1ub+1s; g=1us+1; k=1u+1ll",
            "a=lon*2.0; b=lon*2; c=S*2; d=S+B; e=S^2; f=I/2; g=-I%3; k=I>>0; l=lon<<100; m=S>1&&I",
            "a=S*S@whole; b=S@single*S@whole; c=2.0f*S@wide",
            "a=int(2.5); b=int(3.5); c=short(-2.7f); d=D.float(); e=lon.convert(NC_SHORT); f=atoi(\"12\")",
            "a=sqrt(S); b=cos(lon); c=T.log(); d=atan2(lat,lat+2.0); e=erf(h); f=gamma(4.0); g=floor(D); k=fabs(-2)",
            "a=S>1?1:2; b=S>0?lon:lat; S++; c=one--; d=++h; lat*=2; I+=S",
        ],
    );
}

#[test]
fn assignment_and_attributes() {
    agree("nc4", "-v", &[
        "S=S*1.5; I=I*0.5f; a=2*h*D; b=B*lon",
        "S=S*2; S=S*1.3; a=B; a=1.7; one=D",
        "a=T; a@units.ram_delete(); b=a; b@low=b.min(); b@low--; b@ends={b.min(),b.max()}; b@x=lon",
        "@x=1; global@y=\"text\"; nobody@z=3; b@units=\"mine\"; b@z=1; b=lon; T@units=\"degC\"",
        "@a=push(\"x\",\"y\"); @b=1; n=push(&@b,2.7); push(&@c,lon); @d={\"p\"s,\"q\"s}; @e=@title(1:-2)",
        "'a-b'=1; 'a-b@c+d'=2; defdim(\"x.y\",2); 'avg'['$x.y']='a-b'",
        "a=$lat.size; b=T.size(); c=T.ndims(); d=T.type(); e=exists(zz); f=T@units.exists(); @g=D.getdims()",
        "@all=get_vars_in(\"^[SZ]$\");
         for(*i=0;i<@all.size();i++){ @n=@all(i); *@n=*@n.double(); @r=sprint(@n,\"%s@top\"); *@r=max(*@n); }",
    ]);
}

#[test]
fn dimensions_and_hyperslabs() {
    agree(
        "nc4",
        "-v",
        &[
            "a[lat,lon]=lat+lon; b[$lat,$lon]=Z; c[time,lon]=1s; d=Z+D; e=Z*lon; f=T*lat; g[len]=\"abcd\"",
            "a=T(0,:,:); b=T(1,1,1); c=T(:,0,:)+T(:,1,:); d=lon(-1); e[lat]=lon(::2); f=lon(0:1).avg()",
            "defdim(\"x\",2); a[x]=lon(0:1)+lon(1:2); defdim(\"y\",2,0); b[y]={1.5,2}; defdim(\"z\",3)",
            "a=lon; a(0:1)={5,6}; b=D; b(:,0)=lat; T(1,:,:)=T(0,:,:); T(:,0,::2)=0",
            "a=D.permute($lon,$lat); b=D.reverse($0,$1); c=T(1,:,:).reverse($lon)",
            "a=array(1,2,$lon); b=array(1.f,0.5,D); c=array(20b,-4,/$lat,$lon/)",
            "a=make_bounds(lat,$nv); x[lon]={1.,2,5}; b=make_bounds(x,$nv,\"b\")",
            "x[lon]={3,1,2}; a=sort(x,&m); b=remap(lon,m); c=unmap(D,m); d=invert_map(m); e=dsort(x,&n)",
        ],
    );
}

#[test]
fn reductions_gaps_and_packing() {
    agree(
        "nc4",
        "-v",
        &[
            "a=T.avg($time); b=T.avg(); c=T.ttl($lat,$lon); d=T.min($0); e=rms(T); f=T.mabs($lon); g=T-T.avg()",
            "a=I.avg(); b=S.total(); c=S.rms(); d=S.avgsqr(); e=S.rmssdn(); f=S.sqravg(); g=B.mebs(); k=D.mibs()",
            "@a=min_index(D); @b=max_index(Z); c=min_coords(lon,80); d=min_coords(lon,500)",
            "a=T.number_miss(); b=T.has_miss(); c=T.get_miss(); d=I.missing(); e=simple_fill_miss(T)",
            "a=I; a.set_miss(7); b=I; b.change_miss(5); c=I; c.delete_miss(); d=b+1",
            "a=P*2.f; b=unpack(P); c=pack(lon); d=c*1.f; e=pack_byte(lon); f=pack(lon,2,1)",
            "P(0)=33",
            "k[lon]=5.5f; a=pack(k); b=a*2",
            "c=pack_byte(h); d=pack(one); e=pack(S)",
            "k[lon]=5.5f; a=pack(k,k.max()-k.min(),k.max())",
            "a=T.avg($0,$2); b=T.ttl($1,$5); c=D.max($2); d=T.reverse($0,$3); e=T(0,:,:).permute($1,$0); f=T.avg($0,$lon)",
            "a=udunits(time,\"hours since 2000-01-02\"); b=strftime(time,\"%Y-%m-%d %j\"); c=udunits(h,\"km\")",
        ],
    );
}

#[test]
fn control_flow() {
    agree(
        "nc4",
        "-v",
        &[
            "a=S; where(I>0) a=9; elsewhere a=8; b=D; where(lat>0) b=lon; where(T>7) T=T@_FillValue",
            "a=lon; b=lon; where(a>1){ a=0; b=a+5; } elsewhere { b=-1; } where(P>11) P=0",
            "if(I>0) a=1; else if(h==2) a=2; else a=3; if(I) { b=1; }",
            "*s=0.0; for(*i=0;i<3;i++){ if(i==1) continue; s+=lon(i); } ram_write(s);
         *n=0; while(1){ if(++n>lon.avg()) break; } m=n; /* done */ // really\n*a=S; a=a*1.5; b=a",
        ],
    );
}

#[test]
fn printing() {
    agree(
        "nc3",
        "-v",
        &[
            "print(T); print(h); print(C); print(P); a=1.0/3; print(a)",
            "print(I*2); print(1.5f); print(T@units); print(I@codes); print(\"a\\tb\\n\"); print(T.avg())",
            "print(I,\"%d,\"); print(h,\"%5.2f\"); print(I@codes,\"%d\\n\"); print(lon*2,\"%g;\"); @a=sprint(h,\"%g m\")",
        ],
    );
}

#[test]
fn flags_choose_what_is_written() {
    agree("nc3", "", &["a=T*2; S=S+1; lon@x=1; n=T.number_miss()"]);
    agree("nc3", "-v -C", &["a=T*2", "a=T.max($lat); b=time_bnds.avg($nv)"]);
    agree("nc3", "-v -c -4", &["a=1ull"]);
    agree("nc3", "-v -F", &["a=T(1,2,:)"]);
}
