// What a file's name says about it.

const MEDIA =
  /\.(3g[2p]|aac|e?ac3|aiff?|al(aw)?|amr|asf|au|avi|awb|caf|flac|flv|g722|gsm|m2?ts|m4[abv]|mk[av]|mov|mp[234g]|mpeg|mulaw|mxf|og[agv]|opus|pcm[au]|sli?n(16)?|sph|ts|ul(aw)?|w64|wav|webm|wm[av])$/i;

export const isManifest = (file) => /\.(csv|tsv|jsonl|txt|xlsx)(\.gz)?$/i.test(file.name);
export const isRecording = (file) => MEDIA.test(file.name) || /^(audio|video)\//.test(file.type);

/** Remove only a known media extension, since what follows a dot may be part of a date. */
export const stem = (name) => name.replace(MEDIA, "");

export const nameOf = (file) => file.pathInFolder ?? file.name;
