%YAML:1.0
---
sample: !!opencv-object-detector-hog
   winSize: [ 16, 24 ]
   blockSize: [ 16, 16 ]
   blockStride: [ 4, 8 ]
   cellSize: [ 8, 8 ]
   nbins: 2
   derivAperture: 1
   winSigma: 2.5
   histogramNormType: 0
   L2HysThreshold: 0.29999999999999999
   gammaCorrection: 1
   nlevels: 7
   signedGradient: 1
   SVMDetector: [ 1., 2e+10, -3.49999993e-07, 0.100000001, 0., -1.,
       -0.818181813, -0.636363626, -0.454545468, -0.272727281,
       -0.0909090936, 0.0909090936, 0.272727281, 0.454545468,
       0.636363626, 0.818181813, 1. ]
