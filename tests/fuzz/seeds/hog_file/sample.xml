<?xml version="1.0"?>
<opencv_storage>
<sample type_id="opencv-object-detector-hog">
  <winSize>
    16 24</winSize>
  <blockSize>
    16 16</blockSize>
  <blockStride>
    4 8</blockStride>
  <cellSize>
    8 8</cellSize>
  <nbins>2</nbins>
  <derivAperture>1</derivAperture>
  <winSigma>2.5</winSigma>
  <histogramNormType>0</histogramNormType>
  <L2HysThreshold>0.29999999999999999</L2HysThreshold>
  <gammaCorrection>1</gammaCorrection>
  <nlevels>7</nlevels>
  <signedGradient>1</signedGradient>
  <SVMDetector>
    1. 2e+10 -3.49999993e-07 0.100000001 0. -1. -0.818181813
    -0.636363626 -0.454545468 -0.272727281 -0.0909090936 0.0909090936
    0.272727281 0.454545468 0.636363626 0.818181813 1.</SVMDetector></sample>
</opencv_storage>
